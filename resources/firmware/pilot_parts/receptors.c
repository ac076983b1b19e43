// The receptors: what the eye gives, and what the robot feels of its own motion

static float receptors[RECEPTORS];

#if SPANS
#define USUAL_DRIVE 0.4f
#define BODY_GAIN 3.0f
#define BIAS 2.0f

// With the drive, the steering and the speed, each cue is averaged over each span of memory.
static void take_in(const float *seen, const float *commands, const float *speeds) {
  static const float uptakes[SPANS] = UPTAKES;
  float felt[3], *receptor = receptors;
  felt[0] = ((commands[LEFT] + commands[RIGHT]) / 2 - USUAL_DRIVE) * BODY_GAIN;
  felt[1] = (commands[RIGHT] - commands[LEFT]) * (BODY_GAIN / 2);
  felt[2] = ((speeds[LEFT] + speeds[RIGHT]) / 2 - USUAL_DRIVE) * BODY_GAIN;
  for (int span = 0; span < SPANS; span++)
    for (int cue = 0; cue < SEEN + 3; cue++, receptor++)
      *receptor += ((cue < SEEN ? seen[cue] : felt[cue - SEEN]) - *receptor) * uptakes[span];
  *receptor = BIAS;
}
#endif

static void fill_receptors(const float *seen, const float *commands, const float *speeds) {
#if SPANS
  take_in(seen, commands, speeds);
#else
  memcpy(receptors, seen, SEEN * sizeof *seen);
#endif
  for (int wheel = 0; wheel < WHEEL_ERRORS; wheel++)
    receptors[RECEPTORS - WHEEL_ERRORS + wheel] = spike(magnitude(commands[wheel] - speeds[wheel]));
}
