"""Extracts the commands and options from loopcat's --help output."""
import functools
import re
import subprocess

from harness import LOOPCAT


@functools.cache
def get_help_text(*command):
    return subprocess.run([LOOPCAT, *command, "--help"], check=True, capture_output=True, text=True).stdout


def list_commands():
    return re.findall(r"(?m)^  ([a-z-]+)  ", get_help_text().split("Commands:\n")[1].split("\n\n")[0])


def list_option_names(command):
    terms = re.findall(r"(?m)^(?:  | {6})(-[\w-]+(?:, -[\w-]+)*)", get_help_text(command).split("\nExamples:")[0])
    return [name for term in terms for name in term.split(", ")]
