from stellarnn._utils.progress import scale_progress


def test_scale_progress_maps_stage_onto_job():
    reports = []
    report_stage = scale_progress(lambda *report: reports.append(report), start=0.5, stop=1)
    report_stage(1, 4)
    assert reports == [(0.625, 1)]
