from collections import defaultdict
from collections.abc import Iterator

from plangate.changes.plan import Change
from plangate.changes.review import Severity
from plangate.review.evidence import Evidence
from plangate.review.networks import EVERY_PORT, FIREWALLS, Firewall, Opening, Ports, covered, openings, without
from plangate.review.rule import SECURITY, Risk, rule
from plangate.review.unknowns import unchecked
from plangate.review.values import at, is_set, listed

WEB = [(80, 80), (443, 443)]
OTHER_WEB = [(8080, 8080), (8443, 8443)]
ALIASES = {22: "SEC-001", 5432: "SEC-002"}
SERVICES = {
    21: "FTP",
    22: "SSH",
    23: "Telnet",
    445: "SMB",
    1433: "SQL Server",
    1521: "Oracle",
    2049: "NFS",
    2375: "Docker",
    2379: "etcd",
    3306: "MySQL",
    3389: "RDP",
    5432: "PostgreSQL",
    5439: "Redshift",
    5900: "VNC",
    5985: "WinRM",
    6379: "Redis",
    6443: "the Kubernetes API",
    9092: "Kafka",
    9200: "Elasticsearch",
    10250: "the kubelet",
    11211: "Memcached",
    27017: "MongoDB",
}


@rule(
    "open-port",
    Severity.CRITICAL,
    SECURITY,
    title="opens a port to the internet",
    danger="Anyone on the internet can reach whatever listens there.",
    remedy="Narrow the source to the ranges or the security groups that need it.",
    aliases=tuple(ALIASES.values()),
)
def open_port(evidence: Evidence) -> Iterator[Risk]:
    """A firewall rule newly lets a public range wider than /16 (IPv6: /28 or wider) reach a port other than 80 or 443.

    It is critical for the ports of remote access and of databases, medium for 8080 and 8443, and otherwise high.
    SSH is also SEC-001, and PostgreSQL SEC-002. Network ACLs may allow replies, and a new one may allow everything.
    """
    earlier: dict[str, list[Opening]] = defaultdict(list)
    for change in evidence.of(FIREWALLS):
        earlier[_target(change, "before")] += openings(FIREWALLS[change.type], change.before)
    for change in evidence.of(FIREWALLS):
        firewall = FIREWALLS[change.type]
        for opening in openings(firewall, change.after):
            if opening.ports is not None and not _exposed(opening, firewall, change):
                continue
            if opening.network and opening.ports is not None:
                yield from _judge(change, opening, firewall, earlier[_target(change, "after", evidence)])
            elif evidence.sets(change, opening.path):
                yield unchecked(change, opening.path, blocks=change.block in evidence.model_wrote)


def _target(change: Change, side: str, evidence: Evidence | None = None) -> str:
    """What the rules are attached to, so that a rule which only changes its spelling or address is not new."""
    name = FIREWALLS[change.type].target
    values = getattr(change, side)
    target = at(values, (name or "id",))
    if not is_set(target) and evidence:
        target = at(evidence.before(change), (name or "id",))
    shared = not name or change.type.startswith("aws_")  # elsewhere, rules of one network pick different machines
    return str(target) if is_set(target) and shared else change.address


def _exposed(opening: Opening, firewall: Firewall, change: Change) -> list[Ports]:
    ports = without(opening.ports or [], WEB)
    if not firewall.stateless:
        return ports
    attached = change.before or is_set(at(change.after, (firewall.target,)))
    if opening.protocol == "all" and not attached:
        return []
    return [(low, high) for low, high in ports if low < 1024 or high < 32768]


def _judge(change: Change, opening: Opening, firewall: Firewall, earlier: list[Opening]) -> Iterator[Risk]:
    exposed = _exposed(opening, firewall, change)
    new = without(exposed, covered(opening, earlier))
    if not new and firewall.stateless and opening.protocol == "all":
        return
    ports = new or exposed
    known = [port for port in SERVICES if any(low <= port <= high for low, high in ports)]
    severity = Severity.HIGH if without(ports, OTHER_WEB) else Severity.MEDIUM
    yield Risk(
        change,
        f"{'opens' if new else 'leaves'} {_describe(opening, ports)} {'' if new else 'open '}to {_whom(opening)}",
        opening.path,
        meaning=f"Anyone there can reach {listed([SERVICES[port] for port in known])}." if known else "",
        severity=Severity.CRITICAL if known and not firewall.stateless else severity,
        aliases=tuple(ALIASES[port] for port in known if port in ALIASES),
        quotes=(opening.rule,),
        existing=not new,
    )


def _describe(opening: Opening, ports: list[Ports]) -> str:
    if opening.ports == [EVERY_PORT]:
        return "every port" if opening.protocol == "all" else f"every {opening.protocol.upper()} port"
    (low, high), *others = ports
    if low == high and not others:
        return f"{SERVICES[low]} (port {low})" if low in SERVICES else f"port {low}"
    return "ports " + listed([str(low) if low == high else f"{low}-{high}" for low, high in ports])


def _whom(opening: Opening) -> str:
    whole = opening.network is not None and opening.network.prefixlen == 0
    return f"{'the internet' if whole else 'a wide part of the internet'} ({opening.source})"
