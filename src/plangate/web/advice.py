"""What to do about a refusal on the page, where its own remedy is for a terminal."""

# By the refusal's summary, which is fixed.
ON_THE_PAGE = {
    "The plan is blocked": (
        'Say in each box why that risk is acceptable: "no" is not a reason. To turn the plan down, press Reject.'
    ),
    "The target was not confirmed": "Type that name in the box, exactly as it is written.",
    "The digest does not match": "Reload the page, and read what it shows before you decide.",
    "This plan has been used": "Reload the page to see what became of it.",
    "This run has been fixed": "Reload the page, which links to the new run.",
    "The request is empty": "Say what you want in the box, such as: create a bucket for logs",
}


def remedy_on_page(summary: str, remedy: str) -> str:
    return ON_THE_PAGE.get(summary, remedy)
