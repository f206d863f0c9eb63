"""Run a predictor on files, from reading them to the output table and the report.

`runner.BatchRunner` is the entry point. It uses the other modules as follows:

- `inputs` holds the list of files, and `problems` records what is wrong with any of them;
- `scheduler` splits the files into chunks, and runs a task for each on one of the `executors`;
- `tasks` reads and predicts one chunk, as specified by a `job`;
- `arms` holds back the files that are merged before prediction;
- `result_spool` holds the results of a gzip stream until its checksum has been verified;
- `parts` stores the result of each chunk, so that the run that its `manifest` describes can resume.
"""
