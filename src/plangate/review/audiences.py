"""Whom a statement lets in, given which conditions really restrict that."""

import re

from plangate.review.networks import internet
from plangate.review.statements import Statement, Test, is_denied
from plangate.review.values import words

# Keys that a caller cannot choose for itself. Referer, UserAgent, SecureTransport and ExternalId are not among them.
WHO = words(
    """aws:principalaccount aws:principalarn aws:principalorgid aws:principalorgpaths aws:principalservicename
    aws:principalservicenameslist aws:sourceaccount aws:sourcearn aws:sourceorgid aws:sourceorgpaths aws:sourceowner
    aws:sourcevpc aws:sourcevpce aws:sourcevpcarn aws:vpceaccount aws:vpceorgid aws:vpceorgpaths aws:userid
    kms:calleraccount s3:dataaccesspointaccount s3:dataaccesspointarn elasticfilesystem:accesspointarn
    vpc-lattice-svcs:sourcevpc vpc-lattice-svcs:sourcevpcowneraccount"""
)
SWITCHES = ("elasticfilesystem:accessedviamounttarget", "aws:principalisawsservice")
POSITIVE = ("stringequals", "stringequalsignorecase", "stringlike", "arnequals", "arnlike", "ipaddress", "bool")
_ANY_SUBJECT = re.compile(r"(repo:|project_path:|organization:|system:serviceaccount:|org/)?[*?]|repo:[^/]*[*?]")
_SUBJECTS = (
    ":sub",
    ":repository",
    ":repository_id",
    ":repository_owner",
    ":repository_owner_id",
    ":job_workflow_ref",
    ":email",
    ":user_id",
)


def open_actions(policy: list[Statement]) -> list[tuple[Statement, str]]:
    """The actions that anyone may take."""
    return [
        (statement, action)
        for statement in policy
        if statement.allows and statement.names_anyone and not any(map(_restricts, statement.tests))
        for action in statement.actions or ("*",) * bool(statement.not_actions)
        if not _is_fenced(policy, statement, action)
    ]


def open_issuers(policy: list[Statement]) -> set[str]:
    """The OIDC providers of which any subject is trusted."""
    return {
        name.rpartition("oidc-provider/")[2]
        for statement in policy
        if statement.allows and statement.covers("sts:AssumeRoleWithWebIdentity")
        for kind, name in statement.principals
        if kind.lower() == "federated" and ":saml-provider/" not in name
        if not any(test.is_unread or _names_subject(test, name) for test in statement.tests)
    }


def accounts(policy: list[Statement]) -> set[str]:
    """The accounts that are named as principals."""
    names = (name for statement in policy if statement.allows for _, name in statement.principals)
    return {found[1] for name in names if (found := re.match(r"(?:arn:[\w-]+:\w+::)?(\d{12})\b", name))}


def _is_sure(test: Test) -> bool:
    """`IfExists` and `ForAllValues` are true for a request that lacks the key."""
    return test.operator.removeprefix("foranyvalue:") in POSITIVE and bool(test.values)


def _restricts(test: Test) -> bool:
    if test.is_unread:  # it is reported as not checked
        return True
    if not _is_sure(test):
        return False
    if test.key in SWITCHES:
        return test.values == ("true",)
    if test.key == "aws:sourceip":
        return not any(map(internet, test.values))
    return test.key in WHO and not any(map(_fits_any_account, test.values))


def _fits_any_account(value: str) -> bool:
    if not value.startswith("arn:"):
        return value.strip("*?") in ("", "o-", "vpc-", "vpce-")
    account, resource = [*value.split(":", 5), "*", "*", "*", "*"][4:6]
    return "*" in account or (not account and resource.startswith("*"))


def _is_fenced(policy: list[Statement], allow: Statement, action: str) -> bool:
    """Whether a Deny shuts out everyone, or everyone but those whom its conditions name."""
    denials = [each for each in policy if not each.allows and each.names_anyone]
    if is_denied(denials, action, allow.resources):
        return True
    return any(
        each.covers(action) and each.reaches(allow.resources) and all(map(_spares_few, each.tests)) for each in denials
    )


def _spares_few(test: Test) -> bool:
    operator = test.operator.removesuffix("ifexists")
    if operator == "bool":
        return test.values == ("false",) and test.key in (*SWITCHES, "aws:viaawsservice")
    return "not" in operator and _restricts(Test(operator.replace("not", ""), test.key, test.values))


def _names_subject(test: Test, issuer: str) -> bool:
    if not _is_sure(test):
        return False
    # Cognito's audience is one identity pool.
    keys = (*_SUBJECTS, ":aud") if issuer == "cognito-identity.amazonaws.com" else _SUBJECTS
    wild = "like" in test.operator and any(map(_ANY_SUBJECT.match, test.values))
    return test.key.endswith(keys) and not wild
