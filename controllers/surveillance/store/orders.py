"""What a user asks of a camera's watch, from any program on the workspace."""

import sqlite3
import time
from enum import StrEnum

ORDER_LIFETIME_S = 5.0
"""An older one is dropped, since the scene is no longer the one that the user saw."""


class Order(StrEnum):
    """Something for a watch to do once."""

    ACCEPT = "accept"
    RELEARN = "relearn"
    CLEAR_PAINTED_ZONES = "clear painted zones"


class OrderTable:
    """The orders that no watch has taken yet. Every method blocks on the disk."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def give(self, camera: str, order: Order) -> int:
        """Returns its number."""
        row = camera, order, time.time()
        return (
            self._database.execute("INSERT INTO orders VALUES (NULL, ?, ?, ?)", row).lastrowid or 0
        )

    def is_waiting(self, number: int) -> bool:
        query = "SELECT 1 FROM orders WHERE id = ?"
        return bool(self._database.execute(query, (number,)).fetchall())

    def withdraw(self, number: int) -> None:
        self._database.execute("DELETE FROM orders WHERE id = ?", (number,))

    def take(self, camera: str) -> list[Order]:
        query = "SELECT id, what, given_s FROM orders WHERE camera = ? ORDER BY id"
        orders = []
        for number, what, given_s in self._database.execute(query, (camera,)).fetchall():
            self.withdraw(number)
            if abs(time.time() - given_s) < ORDER_LIFETIME_S:
                orders.append(Order(what))
        return orders
