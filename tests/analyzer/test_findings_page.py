from tests.analyzer import findings_page


def test_the_page_lists_every_rule_as_it_stands():
    assert findings_page.PAGE.read_text() == findings_page.render(), findings_page.__doc__
