"""Builds a sketch for an Uno, and the program that runs it in simavr."""

import subprocess
from pathlib import Path

ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr")
CORE = ARDUINO / "cores" / "arduino"
CORE_FILES = [
    *("main.cpp", "abi.cpp", "new.cpp", "Print.cpp", "Stream.cpp", "WMath.cpp", "WString.cpp"),
    *("HardwareSerial.cpp", "HardwareSerial0.cpp", "WInterrupts.c", "hooks.c"),
    *("wiring.c", "wiring_analog.c", "wiring_digital.c"),
]
AVR_GCC = [
    *("avr-gcc", "-mmcu=atmega328p", "-Os", "-DF_CPU=16000000L", "-DDECIMAL_DIG=9"),
    *("-ffunction-sections", "-fdata-sections", f"-I{CORE}", f"-I{ARDUINO}/variants/standard"),
]
AS_CPP = ("-std=gnu++11", "-fno-exceptions", "-fno-threadsafe-statics")


class Workshop:
    """A folder that holds Arduino's core, compiled."""

    def __init__(self, folder, harness):
        self.folder, self.board = folder, folder / "board"
        for name in CORE_FILES:
            self.run(*AVR_GCC, "-w", "-c", *(AS_CPP if name.endswith("pp") else ()), CORE / name)
        self.run("avr-ar", "rcs", "core.a", *folder.glob("*.o"))
        source = Path(__file__).with_name(harness)
        self.run("gcc", "-O2", "-I/usr/include/simavr", source, "-lsimavr", "-o", self.board)

    def run(self, *line):
        return subprocess.check_output(line, cwd=self.folder, text=True)

    def build(self, sketch, *options):
        """With the C files beside it, as Arduino's own program does."""
        strict, objects = (*AVR_GCC, "-Wall", "-Werror", *options), []
        for source in sketch.parent.glob("*.c"):
            objects.append(f"{source.stem}.o")
            self.run(*strict, "-std=gnu11", "-c", source)
        self.run(*strict, *AS_CPP, "-include", "Arduino.h", "-c", "-x", "c++", sketch, "-o", "a.o")
        self.run(*AVR_GCC, "a.o", *objects, "core.a", "-Wl,--gc-sections", "-o", "a.elf")
        return self.folder / "a.elf"
