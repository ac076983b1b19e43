"""Data that ships with Lobula."""

from pathlib import Path

MANUAL = Path(__file__).parents[1] / "docs"
PICTURES = Path(__file__).parent / "pictures"
RECIPES = Path(__file__).parent / "recipes"
GENOMES = Path(__file__).parent / "genomes"
PARK_MODEL = Path(__file__).parent / "models" / "park.onnx"
ALARM_SOUND = Path(__file__).parent / "sounds" / "alarm.wav"
GIMBAL_POLICY = Path(__file__).parent / "models" / "gimbal.onnx"
EXTRACTORS = Path(__file__).parent / "extractors"
SKETCH = Path(__file__).parent / "firmware" / "lobula_robot" / "lobula_robot.ino"
PILOT_SKETCH = Path(__file__).parent / "firmware" / "lobula_pilot" / "lobula_pilot.ino"
PILOT_PARTS = Path(__file__).parent / "firmware" / "pilot_parts"
ROVER_PROGRAM = Path(__file__).parent / "firmware" / "lobula_rover.py"
