"""Stores an order and its event in one transaction: python place_order.py ID CUSTOMER

The connection comes from libpq's variables.
"""

import sys
from typing import Any

from sqlalchemy import JSON, BigInteger, create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column


class Base(DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"

    id: Mapped[str] = mapped_column(primary_key=True)
    customer: Mapped[str]


class Event(Base):
    """A row of the outbox, which pgcrier creates. The columns that are left out have defaults."""

    __tablename__ = "outbox"

    id: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    key: Mapped[str]
    payload: Mapped[dict[str, Any]] = mapped_column(JSON)


def place_order(session: Session, order_id: str, customer: str) -> None:
    session.add(Order(id=order_id, customer=customer))
    # The order comes first: its lock makes the writers of one key take turns. Without this flush,
    # the session would choose which table it writes first.
    session.flush()
    session.add(Event(key=order_id, payload={"id": order_id, "customer": customer}))


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit("usage: place_order.py ID CUSTOMER")
    with Session(create_engine("postgresql+psycopg://")) as session, session.begin():
        place_order(session, sys.argv[1], sys.argv[2])


if __name__ == "__main__":
    main()
