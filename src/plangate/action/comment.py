"""Keeps one comment on a pull request up to date."""

import os
from collections.abc import Iterator
from typing import Any

import httpx2

from plangate.changes.errors import ProgramError

API_VERSION = "2022-11-28"


def keep_comment(token: str, pull: int, topic: str, body: str) -> bool:
    """False if the token may not write."""
    marker, issues = f"<!-- plangate {topic} -->\n", f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    headers = {
        "Authorization": f"Bearer {token}",
        "Accept": "application/vnd.github+json",
        "X-GitHub-Api-Version": API_VERSION,
    }
    try:
        with httpx2.Client(base_url=os.environ["GITHUB_API_URL"], headers=headers, timeout=30) as github:
            comments, content = f"{issues}/{pull}/comments", {"body": marker + body}
            ours = next((each for each in _own(github, comments) if each.get("body", "").startswith(marker)), None)
            if ours and ours["body"] == content["body"]:
                return True
            if ours:
                reply = github.patch(f"{issues}/comments/{ours['id']}", json=content)
            else:
                reply = github.post(comments, json=content)
            if reply.status_code == 403 and "not accessible" in reply.text:  # a rate limit is a 403 too
                return False
            reply.raise_for_status()
    except httpx2.HTTPError as error:
        remedy = "The report is in the job's summary. Check the token's permissions, or run the job again."
        raise ProgramError("The comment could not be written", str(error), remedy) from None
    return True


def _own(github: httpx2.Client, url: str) -> Iterator[dict[str, Any]]:
    """Anyone can post the marker, so the author counts too. An app's token, as a workflow's is, has no user."""
    user = github.get("/user")
    key, wanted = ("login", user.json()["login"]) if user.is_success else ("type", "Bot")
    page: str | None = f"{url}?per_page=100"
    while page:
        reply = github.get(page).raise_for_status()
        yield from (comment for comment in reply.json() if (comment["user"] or {}).get(key) == wanted)
        page = reply.links.get("next", {}).get("url")
