from collections.abc import Iterator
from typing import Any

from plangate.changes.plan import UNKNOWN, Change
from plangate.changes.review import Severity
from plangate.review.conditions import Condition, Values, met, one_of
from plangate.review.evidence import Evidence
from plangate.review.networks import internet, spans_internet
from plangate.review.rule import SECURITY, Risk, rule
from plangate.review.safeguards import dropped, lowered, opted_in, ranked, turned_off
from plangate.review.unknowns import unchecked
from plangate.review.values import at, each, has_unknown, is_set, items, words


def _is_wide(source: Any) -> bool:
    return isinstance(source, str) and source != "0.0.0.0" and internet(source) is not None


def _allow_list(attribute: str) -> tuple[Condition]:
    return (Condition(attribute, _is_wide, "open to the internet"),)


CONDITIONS = {
    "aws_msk_cluster": (
        Condition(
            "broker_node_group_info.connectivity_info.public_access.type",
            one_of("service_provided_eips"),
            "reachable from the internet",
        ),
    ),
    "aws_mwaa_environment": (
        Condition("webserver_access_mode", one_of("public_only"), "reachable from the internet", on_create=None),
    ),
    "aws_transfer_server": (
        Condition("endpoint_type", one_of("public"), "reachable from the internet", on_create=None),
    ),
    "aws_chime_voice_connector_termination": _allow_list("cidr_allow_list"),
    "aws_medialive_input_security_group": _allow_list("whitelist_rules.cidr"),
    "aws_sagemaker_workforce": _allow_list("source_ip_config.cidrs"),
    "aws_workspaces_ip_group": _allow_list("rules.source"),
    "aws_workspacesweb_ip_access_settings": _allow_list("ip_rule.ip_range"),
    "aws_codepipeline_webhook": _allow_list("authentication_configuration.allowed_ip_range"),
    "google_sql_database_instance": _allow_list("settings.ip_configuration.authorized_networks.value"),
    "google_container_cluster": _allow_list("master_authorized_networks_config.cidr_blocks.cidr_block"),
    "azurerm_kubernetes_cluster": _allow_list("api_server_access_profile.authorized_ip_ranges"),
    "azurerm_cosmosdb_account": _allow_list("ip_range_filter"),
    "azurerm_key_vault": _allow_list("network_acls.ip_rules"),
    "azurerm_storage_account": _allow_list("network_rules.ip_rules"),
    "azurerm_storage_account_network_rules": _allow_list("ip_rules"),
}
SETTINGS = {
    **each(turned_off, "enable_private_endpoint private_cluster_enabled"),
    **each(opted_in, "public_network_access_enabled direct_internet_access"),
    **each(
        dropped,
        """master_authorized_networks_config api_server_access_profile.authorized_ip_ranges
        remote_access.source_security_group_ids""",
    ),
    **each(
        ranked("Deny"),
        """network_acls.default_action network_rules.default_action network_rule_set.default_action
        azurerm_storage_account_network_rules:default_action""",
    ),
}
RANGES = words(
    """azurerm_mssql_firewall_rule azurerm_postgresql_firewall_rule azurerm_postgresql_flexible_server_firewall_rule
    azurerm_mysql_flexible_server_firewall_rule azurerm_synapse_firewall_rule"""
)
PUBLIC = ("vpc_config", 0, "endpoint_public_access")
CIDRS = ("vpc_config", 0, "public_access_cidrs")


@rule(
    "open-endpoint",
    Severity.HIGH,
    SECURITY,
    title="opens an endpoint to the internet",
    danger="Anyone on the internet can reach it, and only its own authentication is left.",
    remedy="Keep it private, or list the ranges that need it.",
)
def open_endpoint(evidence: Evidence) -> Iterator[Risk]:
    """A cluster's API, a database's allow-list or another management endpoint is opened to the internet.

    A new cluster that is public only by the provider's default is medium.
    """
    yield from met(evidence, CONDITIONS)
    yield from lowered(evidence, SETTINGS)
    for change in evidence.of({"aws_eks_cluster"}):
        yield from _kubernetes_api(change, evidence)
    for change in evidence.of(RANGES):
        if _spans(change.after):
            says = "lets a wide part of the internet through"
            yield Risk(
                change,
                says,
                ("start_ip_address",),
                quotes=(("end_ip_address",),),
                existing=_spans(evidence.before(change)),
            )


def _spans(values: Values | None) -> bool:
    return bool(values) and spans_internet(at(values, ("start_ip_address",)), at(values, ("end_ip_address",)))


def _kubernetes_api(change: Change, evidence: Evidence) -> Iterator[Risk]:
    before, cidrs = evidence.before(change), at(change.after, CIDRS)
    if at(change.after, PUBLIC) is UNKNOWN:
        yield unchecked(change, PUBLIC)
    elif _is_open(change.after):
        was_public = at(before, PUBLIC) is True
        by_default = before is None and not is_set(cidrs)
        says = (
            "has its Kubernetes API open to the internet"
            if _is_open(before)
            else "opens its Kubernetes API to the internet"
        )
        severity = Severity.MEDIUM if by_default else Severity.HIGH
        yield Risk(change, says, CIDRS if was_public else PUBLIC, severity=severity, existing=_is_open(before))
    elif at(change.after, PUBLIC) is True and has_unknown(cidrs):
        yield unchecked(change, CIDRS)


def _is_open(values: Values | None) -> bool:
    """With no list, EKS allows every address."""
    cidrs = at(values, CIDRS)
    return at(values, PUBLIC) is True and (not is_set(cidrs) or any(map(_is_wide, items(cidrs))))
