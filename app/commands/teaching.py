"""The `teach` commands."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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

if TYPE_CHECKING:
    from lobula.controllers.teaching.job.repeating import RepeatingJob

commands = typer.Typer(name="teach", help="Teach a task by driving it, or a route by walking it.")

_DECISIONS = "frame,left,right,sure,place,shift"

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
    uri: Annotated[
        str, Argument(metavar="URI", help="sim://door, route, line, stripes or crossing.")
    ],
    out: FolderOption,
    episodes: Annotated[int, Option(min=1, max=400)] = 3,
    seed: SeedOption = 0,
    walk: Annotated[
        bool, Option("--walk", help="Photograph one walk along sim://route, into a new folder.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record a scripted teacher on a simulated task."""
    from lobula.controllers.teaching.service import simulated

    place, address = workspace_for(context, workspace), Address.parse(uri)
    with shown_progress() as report:
        if walk:
            kind, paths = "photos", simulated.photograph_walk(address, seed, out, place, report)
        else:
            paths = simulated.demonstrate(address, episodes, seed, out, place, report)
            kind = "recordings"
    finish({kind: paths}, f"{kind.capitalize()} saved in {out}: {len(paths)}.", as_json)


@commands.command("import")
def import_(
    context: typer.Context,
    tub: Path,
    out: FolderOption,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Turn a DonkeyCar tub, old or new, into demonstrations."""
    from lobula.controllers.teaching.store.tubs import import_tub

    with shown_progress() as report:
        imported = import_tub(tub, out, workspace_for(context, workspace), report)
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
    from lobula.controllers.teaching.method.extractors import FilterKind
    from lobula.controllers.teaching.service import learning

    kinds = [FilterKind(_one_of("kind", kind, list(FilterKind)))] if kind else list(FilterKind)
    with shown_progress() as report:
        rows = learning.generate(folder, kinds, out, workspace_for(context, workspace), report)
    lines = (f"{row['name']}: {row['bits']:.2f} bits. Saved {row['file']}." for row in rows)
    finish(rows, "\n".join(lines), as_json)


@commands.command()
def learn(
    context: typer.Context,
    source: Annotated[
        Path,
        Argument(metavar="SOURCE", help="A folder of recordings, or a walk's video or photos."),
    ],
    out: Annotated[Path, Option(metavar="SKILL")],
    walk: Annotated[
        bool, Option("--walk", help="Take a recording or a bag for a walk: use its pictures alone.")
    ] = False,
    pretrained: Annotated[
        bool, Option(help="From recordings, use the pretrained extractors too.")
    ] = True,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn a task from demonstrations, or a route from one walk."""
    from lobula.controllers.teaching.method.skill import Skill
    from lobula.controllers.teaching.service import learning
    from lobula.controllers.teaching.store.skills import SKILL_FILE, saving_skill

    place = workspace_for(context, workspace)
    Outputs(place, source).file(out, SKILL_FILE)
    with saving_skill(out) as save, shown_progress() as report:
        if walk or learning.is_walk(source):
            skill, notes = learning.learn_route(source, report)
        else:
            skill, notes = learning.learn(source, pretrained, place, report)
        save(skill)
    result: dict[str, object] = {"skill": out, "notes": notes}
    if isinstance(skill, Skill):
        bits = {each.extractor.name: each.bits for each in skill.senses}
        names = [each.name for each in skill.actions]
        result |= {"actions": names, "subsets": skill.subset_count, "bits": bits}
        text = f"Learned {len(names)} actions in {skill.subset_count} subsets."
    else:
        result["key_frames"], text = len(skill), f"Learned a route of {len(skill)} key frames."
    finish(result, "\n".join([f"{text} Saved {out}.", *notes]), as_json)


@commands.command()
def evaluate(
    context: typer.Context,
    folder: FolderArgument,
    generate: Annotated[bool, Option(help="Generate extractors from the first 70% too.")] = True,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn from the first 70% of each demonstration, and foresee the actions of the rest."""
    from lobula.controllers.teaching.service import learning

    with shown_progress() as report:
        shares = learning.evaluate(folder, generate, workspace_for(context, workspace), report)
    lines = (
        f"{name.replace('_', ' ').capitalize():18} {share:.1%}" for name, share in shares.items()
    )
    finish(shares, "\n".join(lines), as_json)


def _write_decisions(job: "RepeatingJob", source: Address, outputs: Outputs, path: Path) -> None:
    from lobula.controllers.teaching.service.running import decisions

    with outputs.writing_csv(path, _DECISIONS) as write, shown_progress() as report:
        for frame, each in enumerate(decisions(job, source, report)):
            speeds = f"{each.command.left:.4f}", f"{each.command.right:.4f}"
            shift = "" if each.shift is None else f"{each.shift:.4f}"
            write(frame, *speeds, int(each.is_sure), each.frame, shift)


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
    decisions: Annotated[
        Path | None,
        Option(metavar="CSV", help=f"For {_DECISIONS}, on every picture of a file or a folder."),
    ] = None,
    select: Annotated[
        str, Option(help="subsets, no-subsets, or all extractors always.")
    ] = "subsets",
    seconds: Annotated[
        float | None, Option(help="On any other device. Default: 60, and for a route 3600.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Repeat a taught task or route. With nobody to ask, an unsure robot stands still."""
    from lobula.controllers.devices.address_book import AddressBook
    from lobula.controllers.teaching.method.action_selection import ExtractorSelection
    from lobula.controllers.teaching.method.skill import Skill
    from lobula.controllers.teaching.service.running import job_for
    from lobula.controllers.teaching.service.simulated import is_course, run_trials
    from lobula.controllers.teaching.store.skills import load_skill

    learned = load_skill(skill)
    selection = ExtractorSelection(_one_of("select", select, list(ExtractorSelection)))
    place = workspace_for(context, workspace)
    if not is_course(address := AddressBook(place).address_for(uri)) or decisions:
        if report or trials > 1:
            raise address.error("--trials and --report need a simulated task, which can be judged.")
        job = job_for(learned, selection)
        if decisions:
            _write_decisions(job, address, Outputs(place, skill, uri), decisions)
        else:
            from lobula.app.commands.live import steer

            usual_s = 60 if isinstance(learned, Skill) else 3600
            steer(place, uri, job, usual_s if seconds is None else seconds)
        result = {
            "extractors_per_step": job.extractors_per_step,
            "unsure": job.asks,
            "situation": job.situation,
        }
        text = f"Ran on {job.extractors_per_step:.2f} extractors a step. Last: {job.situation}"
        finish(result, f"{text} {job.lacks}".strip(), as_json)
        return
    headings = "trial,arrived,contact,extractors_per_step"
    table = Outputs(place, skill).writing_csv(report, headings) if report else nullcontext()
    with table as write, shown_progress() as progress:
        results = run_trials(learned, address, trials, seed, selection, progress)
        if write:
            for number, (arrived, contact, extractors, _) in enumerate(results):
                write(number, int(arrived), int(contact), f"{extractors:.3f}")
    share = sum(each.arrived and not each.contact for each in results) / trials
    mean = sum(each.extractors_per_step for each in results) / trials
    text = f"{share:.0%} of {trials} trials arrived untouched, on {mean:.2f} extractors a step."
    result = {"arrived_share": share, "extractors_per_step": mean}
    finish(result, f"{text} {results[-1].lacks}".strip(), as_json)
