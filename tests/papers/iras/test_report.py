from stellarnn.papers.iras.report import build_report


def test_build_report_shows_agreement_with_wilson_interval(tmp_path):
    page = build_report(trials={}, real_agreement={"E": (3, 4)})
    page.write(tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "1,618 of 2,000" in html
    assert "75.0%" in html
    assert "50% to 90%" in html
