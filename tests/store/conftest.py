import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import URL, create_engine

from antidrift.store.migrate import MIGRATIONS
from antidrift.workspace import Workspace


@pytest.fixture
def revision_0001_workspace(repo):
    """A workspace whose empty database is at revision 0001."""
    workspace = Workspace.find(repo.root)
    workspace.create_state_directory()
    engine = create_engine(URL.create("sqlite", database=str(workspace.database)))
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(config, "0001")
    engine.dispose()
    return workspace
