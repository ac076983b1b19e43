"""`sim://khepera`, `sim://epuck` and `sim://blimp`: line cameras among striped walls."""
