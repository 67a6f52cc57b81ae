from collections.abc import Iterator

from plangate.changes.plan import Action, Change
from plangate.changes.review import Severity
from plangate.review.causes import name_of
from plangate.review.evidence import Evidence
from plangate.review.rule import RELIABILITY, Risk, rule
from plangate.review.rules.redundancy_cut import MEMBERS, stops_running
from plangate.review.values import at, words

RECORDS = words(
    """aws_route53_record google_dns_record_set azurerm_dns_a_record azurerm_dns_aaaa_record azurerm_dns_cname_record
    azurerm_dns_mx_record"""
)
TYPES = RECORDS | words(
    """aws_ecs_service aws_ecs_cluster aws_eks_node_group aws_autoscaling_group aws_lambda_function
    aws_apprunner_service aws_elastic_beanstalk_environment aws_lb aws_alb aws_elb aws_lb_listener aws_alb_listener
    aws_lb_target_group aws_alb_target_group aws_cloudfront_distribution aws_api_gateway_rest_api aws_api_gateway_stage
    aws_apigatewayv2_api aws_vpc aws_subnet aws_nat_gateway aws_internet_gateway aws_eip aws_vpn_connection
    aws_vpc_peering_connection aws_ec2_transit_gateway aws_ec2_transit_gateway_vpc_attachment aws_dx_connection
    aws_db_proxy aws_efs_mount_target aws_rds_cluster_instance aws_docdb_cluster_instance aws_neptune_cluster_instance
    google_container_node_pool google_cloud_run_v2_service google_compute_network google_compute_address
    google_compute_global_address azurerm_kubernetes_cluster_node_pool azurerm_linux_web_app azurerm_virtual_network
    azurerm_public_ip azurerm_lb azurerm_application_gateway azurerm_subnet aws_vpn_gateway
    aws_api_gateway_domain_name google_cloud_run_service google_cloudfunctions_function google_compute_subnetwork"""
)


@rule(
    "downtime",
    Severity.MEDIUM,
    RELIABILITY,
    title="is destroyed while it may be serving",
    danger="Whatever uses it fails until it is back, and a new one may have another address.",
    remedy="Check that nothing uses it, or make the new one first with create_before_destroy.",
)
def downtime(evidence: Evidence) -> Iterator[Risk]:
    """Something that carries traffic is deleted, or replaced with the old one going first.

    It is high for a deleted DNS record that routes traffic or mail. A stack that is destroyed whole is not reported.
    """
    causes = evidence.causes
    for change in () if causes.teardown else evidence.of(TYPES):
        if not change.destroys or change.creates_first or change.address in causes.explained:
            continue
        if causes.forced_by(change) or stops_running(change, evidence):
            continue
        related = tuple(part.address for part in causes.parts.get(change.address, ()))
        if change.action is Action.REPLACE:
            says = "is destroyed before it is created again, so it is down in between"
            yield Risk(change, says, next(iter(change.replace_paths), ()), related=related)
        elif change.type not in MEMBERS:  # the cluster's other instances take over, and are counted by redundancy-cut
            severity = Severity.HIGH if _routes(change, evidence) else None
            yield Risk(change, "is deleted, so whatever still uses it fails", related=related, severity=severity)


def _routes(record: Change, evidence: Evidence) -> bool:
    """Names that start with an underscore prove ownership, and come and go with certificates."""
    name, kind = name_of(record.type, record.before), at(record.before, ("type",))
    if record.type not in RECORDS or name.startswith("_") or kind == "TXT":
        return False
    return name not in evidence.shared(_new_records)


def _new_records(evidence: Evidence) -> set[str]:
    return {name_of(change.type, change.after) for change in evidence.of(RECORDS) if change.before is None}
