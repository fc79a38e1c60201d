"""Keeps a ledger of an inbox's messages, until SIGTERM or SIGINT: python worker.py

The connection comes from libpq's variables. Run as many workers as you like. One that loses its
connection exits, and its message is claimed again when the lease ends.
"""

import logging
import signal
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import psycopg
from psycopg.rows import class_row

INBOX = "inbox"
LEASE = "30s"  # A handler that may take longer has to call pgcrier.inbox_renew().
IDLE_SECONDS = 0.2
STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}

log = logging.getLogger("worker")


@dataclass
class Message:
    id: UUID
    claim_token: UUID
    idempotency_key: str
    aggregate_id: str | None
    payload: str | None  # JSON; None for a tombstone, or a value that is not JSON


def handle(db: psycopg.Connection[Any], message: Message) -> None:
    """Your code. What it writes through db commits together with the message's completion."""
    db.execute(
        "INSERT INTO ledger (key, aggregate, payload) VALUES (%s, %s, %s)",
        (message.idempotency_key, message.aggregate_id, message.payload),
    )


def claim(db: psycopg.Connection[Any]) -> Message | None:
    """The claim commits at once, so that the attempt counts even if this process dies."""
    with db.cursor(row_factory=class_row(Message)) as cursor:
        return cursor.execute(
            "SELECT id, claim_token, idempotency_key, aggregate_id, payload::text"
            " FROM pgcrier.inbox_claim(%s, 1, %s)",
            (INBOX, LEASE),
        ).fetchone()


def work(db: psycopg.Connection[Any], message: Message) -> None:
    claimed = (INBOX, message.id, message.claim_token)
    try:
        with db.transaction():
            handle(db, message)
            # This raises if the lease has been lost, which rolls the handler's writes back.
            db.execute("SELECT pgcrier.inbox_complete(%s, %s, %s)", claimed)
    except Exception as error:  # noqa: BLE001 - Any failure of the handler costs one attempt.
        # Only the kind of error is kept, since its text may quote the payload.
        reason = type(error).__name__
        log.warning("message %s failed: %s", message.id, reason)
        db.execute("SELECT pgcrier.inbox_retry(%s, %s, %s, %s)", (*claimed, reason))


def main() -> None:
    # A signal waits until the message in hand is finished.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    with psycopg.connect(autocommit=True) as db:
        db.execute("SET default_transaction_isolation = 'read committed'")
        pause = 0.0
        while signal.sigtimedwait(STOP_SIGNALS, pause) is None:
            message = claim(db)
            if message:
                work(db, message)
            pause = 0.0 if message else IDLE_SECONDS


if __name__ == "__main__":
    main()
