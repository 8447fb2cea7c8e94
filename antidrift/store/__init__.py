"""The SQLite database. The daemon writes through SQLAlchemy; commands use `sqlite3`, to avoid that slow import."""
