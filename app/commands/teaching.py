"""The `teach` commands."""

import contextlib
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lobula.app.commands.terminal import (
    DeviceArgument,
    JsonOption,
    SeedOption,
    WorkspaceOption,
    finish,
    shown_progress,
    workspace_for,
)
from lobula.controllers.outputs import Outputs
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError

commands = typer.Typer(name="teach", help="Teach a route by demonstration.")

FolderArgument = Annotated[Path, Argument(metavar="DIR", help="A folder of recordings.")]
FolderOption = Annotated[
    Path, Option("--out", metavar="DIR", help="They are added to this folder.")
]


def _one_of(option: str, text: str, choices: list[str]) -> str:
    if (name := text.lower().replace("color", "colour")) not in choices:
        raise LobulaError(f"--{option} must be {' or '.join(choices)}.")
    return name


@commands.command()
def demonstrate(
    context: typer.Context,
    uri: Annotated[str, Argument(metavar="URI", help="sim://door, line, stripes or crossing.")],
    out: FolderOption,
    episodes: Annotated[int, Option(min=1, max=400)] = 3,
    seed: SeedOption = 0,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record a scripted teacher on a simulated task."""
    from lobula.controllers.teaching import trials

    outputs = Outputs(workspace_for(context, workspace))
    with shown_progress() as report:
        paths = trials.demonstrate(Address.parse(uri), episodes, seed, out, report, outputs)
    finish({"recordings": paths}, f"Demonstrations saved in {out}: {len(paths)}.", as_json)


@commands.command("import")
def import_(
    context: typer.Context,
    tub: Path,
    out: FolderOption,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Turn a DonkeyCar tub into demonstrations."""
    from lobula.controllers.teaching.tubs import import_tub

    with shown_progress() as report:
        imported = import_tub(tub, out, report, Outputs(workspace_for(context, workspace)))
    text = f"Demonstrations saved in {out}: {len(imported.recordings)}. {imported}"
    finish(asdict(imported), text, as_json)


@commands.command()
def generate(
    context: typer.Context,
    folder: FolderArgument,
    kind: Annotated[str | None, Option(help="spatial, colour or temporal. Default: each.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="It holds one of each kind. Default: the library.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Generate the extractors that tell the most about the taught action."""
    from lobula.controllers.teaching import learning, library
    from lobula.controllers.teaching.extractors import Kind

    kinds = [Kind(_one_of("kind", kind, list(Kind)))] if kind else list(Kind)
    place = workspace_for(context, workspace)
    if out:
        library.claim(Outputs(place, folder), out, kinds)
    with shown_progress() as report:
        made = learning.generate_from_folder(kinds, folder, report)
    rows = [
        {"name": each.name, "bits": bits, "file": library.add(each, folder, place, out)}
        for each, bits in made
    ]
    finish(
        rows,
        "\n".join(f"{row['name']}: {row['bits']:.2f} bits. Saved {row['file']}." for row in rows),
        as_json,
    )


@commands.command()
def learn(
    context: typer.Context,
    folder: FolderArgument,
    out: Annotated[Path, Option(metavar="SKILL")],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a skill from demonstrations, with the library's extractors."""
    from lobula.controllers.teaching.learning import learn_folder
    from lobula.controllers.teaching.library import library
    from lobula.controllers.teaching.skill import SKILL_FILE

    place = workspace_for(context, workspace)
    with Outputs(place, folder).writing(out, SKILL_FILE) as draft, shown_progress() as report:
        skill = learn_folder(folder, library(place), report)
        draft.write_text(skill.model_dump_json(), encoding="utf-8")
    bits, names = (
        {each.extractor.name: each.bits for each in skill.senses},
        [each.name for each in skill.actions],
    )
    result = {"skill": out, "actions": names, "subsets": skill.subset_count, "bits": bits}
    finish(
        result,
        f"Learned {len(names)} actions in {skill.subset_count} subsets. Saved {out}.",
        as_json,
    )


@commands.command()
def evaluate(
    context: typer.Context,
    folder: FolderArgument,
    generate: Annotated[bool, Option(help="Generate extractors from the first 70% too.")] = True,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn from the first 70% of each demonstration, and foresee the actions of the rest."""
    from lobula.controllers.teaching import evaluation
    from lobula.controllers.teaching.demonstrations import read_folder
    from lobula.controllers.teaching.library import library

    with shown_progress() as report:
        extractors = library(workspace_for(context, workspace))
        shares = evaluation.evaluate(
            read_folder(folder, report), extractors, generate, report
        )._asdict()
    lines = (
        f"{name.replace('_', ' ').capitalize():18} {share:.1%}" for name, share in shares.items()
    )
    finish(shares, "\n".join(lines), as_json)


@commands.command()
def run(
    context: typer.Context,
    skill: Path,
    uri: DeviceArgument,
    trials: Annotated[int, Option(min=1, max=10_000, help="Of a simulated task.")] = 1,
    seed: SeedOption = 0,
    report: Annotated[
        Path | None, Option(metavar="CSV", help="For trial,arrived,contact,extractors_per_step.")
    ] = None,
    select: Annotated[
        str, Option(help="subsets, no-subsets, or all extractors always.")
    ] = "subsets",
    seconds: Annotated[float, Option(help="On any other device.")] = 60,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Repeat a taught task. With nobody to ask, an unsure robot stands still."""
    from lobula.controllers.teaching.decider import Selection
    from lobula.controllers.teaching.performing import Performing
    from lobula.controllers.teaching.skill import Skill
    from lobula.controllers.teaching.trials import is_course, run_trials

    learned, selection = Skill.load(skill), Selection(_one_of("select", select, list(Selection)))
    place = workspace_for(context, workspace)
    if not is_course(address := Address.parse(uri)):
        from lobula.app.commands.live import steer
        from lobula.controllers.devices.address_book import AddressBook

        if report or trials > 1:
            raise address.error("--trials and --report need a simulated task, which can be judged.")
        source = Address.parse(AddressBook(place).address_named(uri))  # a name looks like a path
        job = Performing(learned, selection, source.is_file)
        steer(place, uri, job, seconds)
        text = (
            f"Ran on {job.extractors_per_step:.2f} extractors a step.{' It is unsure.' * job.asks}"
        )
        finish({"extractors_per_step": job.extractors_per_step, "unsure": job.asks}, text, as_json)
        return
    headings = "trial,arrived,contact,extractors_per_step"
    with (
        Outputs(place, skill).writing_csv(report, headings)
        if report
        else contextlib.nullcontext() as write,
        shown_progress() as progress,
    ):
        results = run_trials(learned, address, trials, seed, selection, progress)
        for number, each in enumerate(results):
            if write:
                write(
                    number, int(each.arrived), int(each.contact), f"{each.extractors_per_step:.3f}"
                )
    share = sum(each.arrived and not each.contact for each in results) / trials
    mean = sum(each.extractors_per_step for each in results) / trials
    text = f"{share:.0%} of {trials} trials arrived untouched, on {mean:.2f} extractors a step."
    finish({"arrived_share": share, "extractors_per_step": mean}, text, as_json)
