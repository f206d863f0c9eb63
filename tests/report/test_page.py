import pytest

from stellarnn.report.page import Page


def test_write_escapes_text_and_keeps_existing_file(tmp_path):
    page = Page("<b>")
    page.add_heading("<b>")
    page.add_table("<b>", ("<b>", "Value"), ("s", ".1f"), [("<b>", 1.26)])
    page.write(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text()
    assert "<b>" not in html
    assert ">1.3</td>" in html
    with pytest.raises(FileExistsError):
        page.write(tmp_path / "page.html")
