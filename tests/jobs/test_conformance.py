import pytest
from msgspec.structs import replace

from plangate.changes.errors import InputError
from plangate.changes.service import Accounts, AtlantisSettings, ForgeSettings
from plangate.changes.settings import LIMITS
from plangate.connectors.admin import MORE_APPROVALS
from plangate.jobs import conformance

ATLANTIS = AtlantisSettings(account="atlantis")
OFF = "  - dir: a\n    autoplan:\n      enabled: false\n"
# A change to the rule, the account that can see it, and what it says.
WEAKENED = [
    ({"required_approvals": 0}, "plan", "needs no approval"),
    ({"enable_status_check": False}, "plan", "does not need the status"),
    ({"enable_status_check": True, "status_check_contexts": ["other"]}, "apply", "does not need the status"),
    ({"enable_push": True}, "apply", "can push straight"),
    ({"enable_merge_whitelist": False}, "plan", "only the apply account may"),
    ({"merge_whitelist_usernames": ["engineer"]}, "apply", "cannot merge"),
]


@pytest.mark.slow
def test_a_weakened_rule_is_noticed_and_onboarding_mends_it(gitea, tmp_path):
    site = gitea.site({"plangate.toml": '[profile]\naccount = "1"\n'})
    desks = {role: site.desk(role, tmp_path) for role in ("plan", "apply")}
    for change, role, words in WEAKENED:
        site.call("administrator", "PATCH", "/branch_protections/main", change)
        conformance.forget()
        (fault,) = conformance.faults(desks[role], site.name)
        assert words in fault
        gitea.admin.protection(site.name, "main").mend()
        assert conformance.faults(desks[role], site.name) == []

    with site.unprotected():
        assert conformance.faults(desks["apply"], site.name) == []  # for up to a minute
        conformance.forget()
        assert conformance.faults(desks["apply"], site.name) == ["main is not protected."]
    profile = conformance.profile_of(site.desk("chat", tmp_path), site.name)
    assert (profile.account, profile.cannot) == ("1", LIMITS)

    site.call("administrator", "PATCH", "/branch_protections/main", {"required_approvals": 2})
    assert conformance.faults(desks["plan"], site.name) == [MORE_APPROVALS]
    assert gitea.admin.protection(site.name, "main").mend is None
    site.call("administrator", "PATCH", "/branch_protections/main", {"required_approvals": 1})

    site.push("main", {"plangate.toml": None, "CODEOWNERS": None})
    faults = conformance.faults(desks["apply"], site.name)
    assert faults == ["plangate.toml has no [profile].", "There is no CODEOWNERS file."]
    with pytest.raises(InputError, match="plangate onboard"):
        conformance.profile_of(desks["plan"], site.name)
    assert "not among" in conformance.faults(desks["plan"], "team/another")[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"projects:\n{OFF}", ""),
        (f"\ufeffprojects:\n{OFF}".replace("\n", "\r\n"), ""),
        ("projects:\n  - &a {dir: a, autoplan: {enabled: no}}\n  - {<<: *a, dir: b}\n", ""),
        ("", "not turned off"),
        ("version: 3\n", "not turned off"),
        (f"projects:\n{OFF}  - dir: b\n", "not turned off"),
        (f"autodiscover: {{mode: enabled}}\nprojects:\n{OFF}", "not turned off"),
        ("projects: [a]", "not a valid"),
        ("projects: [", "atlantis.yaml"),
    ],
)
def test_autoplan_must_be_off_for_every_project(text, words):
    read = {"atlantis.yaml": text.encode()}.get
    fault = conformance.autoplan_fault(read, ATLANTIS)
    assert words in fault and bool(fault) == bool(words)
    assert not conformance.autoplan_fault(read, replace(ATLANTIS, autoplan_disabled=True))


@pytest.mark.parametrize(
    ("files", "conforms"),
    [
        ({"docs/CODEOWNERS": b"\xef\xbb\xbf*\t@Team/Engineers\r\n"}, True),
        ({"CODEOWNERS": b"# * @team/engineers\n* @team/engineers-two\n"}, False),
        ({".github/CODEOWNERS": b"", "CODEOWNERS": b"* @team/engineers\n"}, False),
    ],
)
def test_the_owners_file_that_the_forge_reads_must_name_the_team(files, conforms):
    settings = ForgeSettings(kind="github", engineers="engineers", accounts=Accounts(code="c", plan="p", apply="a"))
    assert (conformance.owners_fault(files.get, settings, "team/infra") == "") is conforms
