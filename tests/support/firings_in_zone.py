"""Adds to each line "seconds|zone|expression" of a file the next firings, as cronsim has them."""

import sys
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo

from cronsim import CronSim

with open(sys.argv[1], encoding="utf-8") as cases:
    for line in cases:
        seconds, zone, expression = line.strip().split("|")
        start = datetime.fromtimestamp(int(seconds), ZoneInfo(zone))
        # From within a repeated hour, cronsim begins with firings of that hour's first time round.
        firings = (int(at.timestamp()) for at in CronSim(expression, start))
        later = (at for at in firings if at > int(seconds))
        print(seconds, zone, expression, *islice(later, 4), sep="|")
