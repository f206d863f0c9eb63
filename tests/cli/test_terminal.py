import os
import pty
import subprocess
import sys

from stellarnn.cli.terminal import print_table


def test_print_table_aligns_text_left_and_numbers_right(capsys):
    print_table("Title", ("Name", "Value"), ("s", ".1f"), [("a", 1.0), ("b", float("nan"))])
    expected = ["", "Title", "Name  Value", "----  -----", "a       1.0", "b         -"]
    assert capsys.readouterr().out.splitlines() == expected


def test_show_progress_on_terminal_draws_bar():
    reader_fd, terminal_fd = pty.openpty()
    command = [sys.executable, "-m", "stellarnn", "demo"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        command, stderr=terminal_fd, stdout=subprocess.PIPE, env=environment
    ) as process:
        os.close(terminal_fd)
        terminal_output = b""
        while b"%" not in terminal_output:
            terminal_output += os.read(reader_fd, 4096)
        process.kill()
    os.close(reader_fd)
    assert b"Training" in terminal_output
