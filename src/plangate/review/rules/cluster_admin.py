from collections.abc import Iterator
from typing import Any

from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.objects import Faults, newly, objects
from plangate.review.rule import SECURITY, Risk, rule
from plangate.review.values import at, items


@rule(
    "cluster-admin",
    Severity.CRITICAL,
    SECURITY,
    title="grants every right",
    danger="Whoever holds it can read every Secret that it covers, and run or delete anything there.",
    remedy="Bind a role that lists only the verbs and resources that are needed.",
)
def cluster_admin(evidence: Evidence) -> Iterator[Risk]:
    """Someone is bound to `cluster-admin`, or a ClusterRole allows every verb on every resource.

    A new holder of such a role that the stack already had counts too. In a RoleBinding it covers one namespace,
    and is high.
    """
    roles = list(objects(evidence, ("ClusterRole",)))
    for role in roles:
        yield from newly(role, _everything)
    # A role that becomes all-powerful in this change is the one cause, so its bindings are not reported again.
    powerful = {"cluster-admin"} | {
        role.name for role in roles if all(_everything(side or {}) for side in (role.before, role.after))
    }

    def holders(body: dict[str, Any]) -> Faults:
        role = str(at(body, ("roleRef", "name")))
        if role not in powerful or at(body, ("roleRef", "kind")) != "ClusterRole":
            return {}
        subjects = enumerate(items(body.get("subjects")))
        return {f"gives {role} to {_named(subject)}": ("subjects", index) for index, subject in subjects}

    for binding in objects(evidence, ("ClusterRoleBinding", "RoleBinding")):
        for risk in newly(binding, holders):
            risk.severity = Severity.HIGH if binding.type == "RoleBinding" else None
            yield risk


def _everything(body: dict[str, Any]) -> Faults:
    for index, each in enumerate(items(body.get("rules"))):
        groups, resources, verbs = (items(at(each, (name,))) for name in ("apiGroups", "resources", "verbs"))
        # Every right to the core group, or to roles, leads to all the others.
        if "*" in resources and "*" in verbs and any(g in groups for g in ("*", "", "rbac.authorization.k8s.io")):
            return {"allows every verb on every resource": ("rules", index)}
    for index, selector in enumerate(items(at(body, ("aggregationRule", "clusterRoleSelectors")))):
        if not (at(selector, ("matchLabels",)) or at(selector, ("matchExpressions",))):
            return {"gathers the rights of every role": ("aggregationRule", "clusterRoleSelectors", index)}
    return {}


def _named(subject: Any) -> str:
    name = "/".join(str(part) for key in ("namespace", "name") if (part := at(subject, (key,))))
    return f"the {at(subject, ('kind',))} {name}"
