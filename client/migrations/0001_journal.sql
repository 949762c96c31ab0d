-- One schema for SQLite and PostgreSQL. A book is one wallet's journal, or an archived copy of one.

CREATE TABLE bursar_books (
    book   TEXT PRIMARY KEY,
    key_id TEXT NOT NULL,
    damage TEXT NOT NULL
);

-- The hash chain. Rows are only ever added.
CREATE TABLE bursar_entries (
    book      TEXT   NOT NULL,
    position  BIGINT NOT NULL,
    subject   TEXT   NOT NULL,
    signature TEXT   NOT NULL,
    body      TEXT   NOT NULL,
    previous  BYTEA  NOT NULL,
    mac       BYTEA  NOT NULL,
    PRIMARY KEY (book, position)
);
CREATE INDEX bursar_entries_by_signature ON bursar_entries (signature, book) WHERE signature <> '';

-- The newest entry about each subject. Keys are bytes, so that no collation can reorder them.
CREATE TABLE bursar_subjects (
    book      TEXT   NOT NULL,
    key       BYTEA  NOT NULL,
    next      BYTEA  NOT NULL,
    position  BIGINT NOT NULL,
    step      BIGINT NOT NULL,
    entry_mac BYTEA  NOT NULL,
    at        BIGINT NOT NULL,
    kind      TEXT   NOT NULL,
    agent     TEXT   NOT NULL,
    status    TEXT   NOT NULL,
    mint      TEXT   NOT NULL,
    intent    TEXT   NOT NULL,
    mac       BYTEA  NOT NULL,
    PRIMARY KEY (book, key)
);
CREATE INDEX bursar_subjects_by_time ON bursar_subjects (book, at, key) WHERE status <> '';
CREATE INDEX bursar_subjects_by_agent ON bursar_subjects (book, agent, at, key) WHERE status <> '';
CREATE INDEX bursar_subjects_by_status ON bursar_subjects (book, status, at, key) WHERE status <> '';
CREATE INDEX bursar_subjects_by_mint ON bursar_subjects (book, mint, at, key) WHERE status <> '';
CREATE INDEX bursar_subjects_by_intent ON bursar_subjects (intent, book) WHERE intent <> '';
