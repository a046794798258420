"""Streaming, authenticated encryption of a backup under a passphrase.

The file is `MAGIC`, a random salt, and the ZIP as one Cobblestone-256 message. Argon2id derives the key.
"""

import hashlib
import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from cryptography.cobblestone import Cobblestone256Decryptor, Cobblestone256Encryptor
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from analysis.errors import InputError

MAGIC = b"Equipoise encrypted backup 1\n"
SALT_SIZE_BYTES = 16
CHUNK_SIZE_BYTES = 1024 * 1024


def _derive_key(passphrase: str, salt: bytes) -> bytes:
    # These costs are part of the format that MAGIC names. `memory_cost` is in KiB.
    kdf = Argon2id(salt=salt, length=32, iterations=3, lanes=4, memory_cost=64 * 1024)
    return kdf.derive(unicodedata.normalize("NFC", passphrase).encode(errors="surrogateescape"))


class EncryptingWriter:
    """A write-only stream, so that no plaintext reaches the disk that holds `destination`."""

    def __init__(self, destination: IO[bytes], passphrase: str) -> None:
        salt = os.urandom(SALT_SIZE_BYTES)
        self._destination = destination
        self._encryptor = Cobblestone256Encryptor(_derive_key(passphrase, salt), MAGIC)
        self.plaintext_hash = hashlib.sha256()
        destination.write(MAGIC + salt)

    def write(self, data: bytes) -> int:
        self.plaintext_hash.update(data)
        self._destination.write(self._encryptor.update(data))
        return len(data)

    def flush(self) -> None:
        self._destination.flush()

    def close(self) -> None:
        """Write the final chunk. `destination` stays open."""
        self._destination.write(self._encryptor.finalize())


def is_encrypted(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


def decrypt_chunks(path: Path, passphrase: str) -> Iterator[bytes]:
    """Yield the plaintext of `path`. A truncated file raises `InputError` only after its last chunk."""
    if not passphrase:
        raise InputError(f"{path} is encrypted. Set EQUIPOISE_BACKUP_PASSPHRASE to its passphrase.")
    with path.open("rb") as stream:
        stream.seek(len(MAGIC))
        try:
            decryptor = Cobblestone256Decryptor(_derive_key(passphrase, stream.read(SALT_SIZE_BYTES)), MAGIC)
            while chunk := stream.read(CHUNK_SIZE_BYTES):
                yield decryptor.update(chunk)
            yield decryptor.finalize()
        except (InvalidTag, ValueError) as error:
            raise InputError(
                f"{path} cannot be decrypted: EQUIPOISE_BACKUP_PASSPHRASE is wrong, or the file is damaged."
            ) from error
