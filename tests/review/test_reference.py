from tests.review import reference


def test_the_page_is_current():
    assert reference.PAGE.read_text() == reference.page(), "Run: python -m tests.review.reference"
