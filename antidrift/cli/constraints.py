"""`antidrift constraints`."""

import click

from antidrift.cli.common import find_current_workspace, json_option, print_json, print_text
from antidrift.daemon.client import send_user_command
from antidrift.errors import AntidriftError


@click.group("constraints", invoke_without_command=True)
@json_option
@click.pass_context
def list_constraints(context: click.Context, as_json: bool) -> None:
    """List what prompts and instruction files forbid."""
    if context.invoked_subcommand:
        return
    from antidrift.daemon.constraint_list import list_constraint_documents

    documents, notes = list_constraint_documents(find_current_workspace())
    if as_json:
        print_json({"constraints": documents, "notes": notes})
        return
    for document in sorted(documents, key=lambda document: not document["enforced"]):
        label = document["kind"] if document["enforced"] else "not enforced"
        print_text(f"{document['id']}  {label:<12}  {document['text']}  ({document['source']})")
    if not documents:
        print_text("No prompt or instruction file has stated a constraint.")
    for note in notes:
        print_text(f"Note: {note}", "yellow")


@list_constraints.command("drop")
@click.argument("constraint_id", metavar="ID")
@json_option
def drop_constraint(constraint_id: str, as_json: bool) -> None:
    """Stop enforcing a constraint."""
    from antidrift.daemon.constraint_list import list_constraint_documents

    workspace = find_current_workspace()
    texts = {document["id"]: document["text"] for document in list_constraint_documents(workspace)[0]}
    if constraint_id not in texts:
        raise AntidriftError(f"there is no constraint {constraint_id}; `antidrift constraints` lists the ids")
    send_user_command(workspace, "constraints drop", id=constraint_id)
    if as_json:
        print_json({"dropped": constraint_id, "text": texts[constraint_id]})
    else:
        print_text(f"Dropped: {texts[constraint_id]}")
