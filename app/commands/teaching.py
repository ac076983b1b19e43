"""The `teach` commands."""

from contextlib import nullcontext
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
    from lobula.controllers.teaching import service

    place = workspace_for(context, workspace)
    with shown_progress() as report:
        paths = service.demonstrate(Address.parse(uri), episodes, seed, out, place, report)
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
    from lobula.controllers.teaching import service

    with shown_progress() as report:
        imported = service.import_tub(tub, out, workspace_for(context, workspace), report)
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
    from lobula.controllers.teaching import service
    from lobula.controllers.teaching.method.extractors import FilterKind

    kinds = [FilterKind(_one_of("kind", kind, list(FilterKind)))] if kind else list(FilterKind)
    with shown_progress() as report:
        rows = service.generate(folder, kinds, out, workspace_for(context, workspace), report)
    lines = (f"{row['name']}: {row['bits']:.2f} bits. Saved {row['file']}." for row in rows)
    finish(rows, "\n".join(lines), as_json)


@commands.command()
def learn(
    context: typer.Context,
    folder: FolderArgument,
    out: Annotated[Path, Option(metavar="SKILL")],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a skill from demonstrations, with the library's extractors."""
    from lobula.controllers.teaching import service
    from lobula.controllers.teaching.store.skills import SKILL_FILE, saving_skill

    place = workspace_for(context, workspace)
    Outputs(place, folder).file(out, SKILL_FILE)
    with saving_skill(out) as save, shown_progress() as report:
        save(skill := service.learn(folder, place, report))
    bits = {each.extractor.name: each.bits for each in skill.senses}
    names = [each.name for each in skill.actions]
    result = {"skill": out, "actions": names, "subsets": skill.subset_count, "bits": bits}
    text = f"Learned {len(names)} actions in {skill.subset_count} subsets. Saved {out}."
    finish(result, text, as_json)


@commands.command()
def evaluate(
    context: typer.Context,
    folder: FolderArgument,
    generate: Annotated[bool, Option(help="Generate extractors from the first 70% too.")] = True,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn from the first 70% of each demonstration, and foresee the actions of the rest."""
    from lobula.controllers.teaching import service

    with shown_progress() as report:
        shares = service.evaluate(folder, generate, workspace_for(context, workspace), report)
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
    from lobula.controllers.teaching.job import SkillJob
    from lobula.controllers.teaching.method.action_selection import ExtractorSelection
    from lobula.controllers.teaching.service import is_course, run_trials
    from lobula.controllers.teaching.store.skills import load_skill

    learned = load_skill(skill)
    selection = ExtractorSelection(_one_of("select", select, list(ExtractorSelection)))
    place = workspace_for(context, workspace)
    if not is_course(address := Address.parse(uri)):
        from lobula.app.commands.live import steer

        if report or trials > 1:
            raise address.error("--trials and --report need a simulated task, which can be judged.")
        job = SkillJob(learned, selection)
        steer(place, uri, job, seconds)
        text = f"Ran on {job.extractors_per_step:.2f} extractors a step."
        if job.asks:
            text += " It is unsure."
        finish({"extractors_per_step": job.extractors_per_step, "unsure": job.asks}, text, as_json)
        return
    headings = "trial,arrived,contact,extractors_per_step"
    table = Outputs(place, skill).writing_csv(report, headings) if report else nullcontext()
    with table as write, shown_progress() as progress:
        results = run_trials(learned, address, trials, seed, selection, progress)
        if write:
            for number, (arrived, contact, extractors) in enumerate(results):
                write(number, int(arrived), int(contact), f"{extractors:.3f}")
    share = sum(each.arrived and not each.contact for each in results) / trials
    mean = sum(each.extractors_per_step for each in results) / trials
    text = f"{share:.0%} of {trials} trials arrived untouched, on {mean:.2f} extractors a step."
    finish({"arrived_share": share, "extractors_per_step": mean}, text, as_json)
