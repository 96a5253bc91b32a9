"""Whose project this is: a label, a check against mix-ups and, only if asked for, an identity."""

import hashlib
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from typing import Literal

from platformdirs import user_data_path

Relation = Literal["same patient", "another patient", "unknown"]

CHECK_BYTES = 2  # enough to catch a mix-up, and too little to tell one of a hospital's patients from the rest
SALT_BYTES = 16
SCRYPT_COST = 2**14  # about 50 ms for each ID that is tried
LABEL_LETTERS = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"  # none that is misread as another
LABEL_LENGTH = 5
# What anonymisers write for everyone. It would make all their patients one.
PLACEHOLDER_ID = re.compile(r"(?i)(anon(ym[a-z]*)?|unknown|none|null|removed|patient[ _]?id|id|n/?a|x+)?[\W_0]*")


@dataclass(frozen=True)
class Identity:
    """Who a patient is, as a hospital's records have it."""

    name: str = ""
    patient_id: str = ""
    birth_date: date | None = None

    @property
    def has_id(self) -> bool:
        return not PLACEHOLDER_ID.fullmatch(self.patient_id.strip())

    def __str__(self) -> str:
        parts = [self.name]
        if self.patient_id:
            parts.append(f"ID {self.patient_id}")
        if self.birth_date:
            parts.append(f"born {self.birth_date.isoformat()}")
        return ", ".join(filter(None, parts))


@dataclass(frozen=True)
class Origin:
    """What an image's file says of whom it shows, and when. Most kinds of file say nothing."""

    identity: Identity = Identity()
    taken_on: date | None = None


@dataclass(frozen=True)
class IdCheck:
    """16 bits of a salted, slow hash of a patient's ID."""

    salt: bytes
    value: int

    @classmethod
    def of(cls, identity: Identity, salt: bytes) -> IdCheck:
        patient_id = identity.patient_id.strip().casefold().encode(errors="replace")
        digest = hashlib.scrypt(patient_id, salt=salt, n=SCRYPT_COST, r=8, p=1, dklen=CHECK_BYTES)
        return cls(salt, int.from_bytes(digest))


@dataclass(frozen=True)
class Patient:
    """`label` names the patient in the window and on reports. It starts as a random code."""

    label: str = ""
    check: IdCheck | None = None
    identity: Identity | None = None

    def relation_to(self, identity: Identity) -> Relation:
        """Whether the person whom a file names is this patient."""
        if self.check is None or not identity.has_id:
            return "unknown"
        return _relation(self.check, IdCheck.of(identity, self.check.salt))

    def relation_to_patient(self, other: Patient) -> Relation:
        """Checks that were made with different salts can be compared only through a kept identity."""
        if self.check and other.check and self.check.salt == other.check.salt:
            return _relation(self.check, other.check)
        if other.identity:
            return self.relation_to(other.identity)
        if self.identity:
            return other.relation_to(self.identity)
        return "unknown"

    def checked_by(self, identity: Identity) -> Patient:
        """The first ID that a project meets gives its check."""
        if self.check or not identity.has_id:
            return self
        return replace(self, check=IdCheck.of(identity, _local_salt()))


def new_label() -> str:
    code = "".join(secrets.choice(LABEL_LETTERS) for _ in range(LABEL_LENGTH))
    return f"Case {code}"


def _relation(one: IdCheck, other: IdCheck) -> Relation:
    return "same patient" if one == other else "another patient"


@cache
def _local_salt() -> bytes:
    """One salt serves all of a user's projects, so that two of them can be told to be of different people."""
    path = user_data_path("CarpalKnee", appauthor=False) / "salt"
    salt = secrets.token_bytes(SALT_BYTES)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(salt)
    with suppress(OSError):
        salt = path.read_bytes() or salt
    return salt
