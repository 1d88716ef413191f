"""Counts each report, MSSQ, marker and change of wearer once, however often and late it comes."""

import math
import zlib

from sealegs.firmware_io.app.headsets import Headset
from sealegs.firmware_io.app.messages import Arrival
from sealegs.firmware_io.samples import Kind

_LATEST_S = 10.0  # no network holds a message, or a copy of one, for longer
_NOTICES_KEPT = 64


def is_news(headset: Headset, arrival: Arrival) -> bool:
    """False for a copy of a notice that was taken, and for a straggler from the last wearer."""
    arrival_s, t, message = arrival.arrival_s, arrival.t, arrival.message
    handed_t, handed_s = headset.handed_over
    if t is not None and arrival_s - handed_s < _LATEST_S and message.notice is None:
        names_former = (
            "" != message.participant == headset.former_participant != headset.participant
        )
        if 0 < handed_t - t < _LATEST_S and (arrival.is_of_a_moment or names_former):
            return False
    if message.notice is not None:
        mark, until_s = f"{message.session} {message.notice}", math.inf
    elif t is not None and (message.new_wearer or message.marker or Kind.REPORT in message.ratings):
        mark, until_s = str(zlib.crc32(arrival.data)), arrival_s + _LATEST_S
    else:  # saying it again changes nothing, or there is no telling a copy
        return True
    if arrival_s < headset.notices.get(mark, -math.inf):
        return False
    headset.notices[mark] = until_s
    if len(headset.notices) > _NOTICES_KEPT:
        del headset.notices[next(iter(headset.notices))]
    return True
