"""Adds to each line "seconds|expression" of a file the next firing, as croniter has it."""

import sys
from datetime import datetime, timezone

from croniter import croniter

with open(sys.argv[1], encoding="utf-8") as cases:
    for line in cases:
        seconds, expression = line.strip().split("|")
        start = datetime.fromtimestamp(int(seconds), timezone.utc)
        print(seconds, expression, int(croniter(expression, start).get_next(float)), sep="|")
