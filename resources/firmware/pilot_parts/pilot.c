// The pilot

static float commands[2];

bool pilot_flies(void) { return FLIES; }

float pilot_top_speed_m_s(void) { return TOP_SPEED_M_S; }

void pilot_start(uint32_t seed) {
  random_state = 2 * seed + 1;
  commands[LEFT] = commands[RIGHT] = 0;
  memset(receptors, 0, sizeof receptors);
  open_eye();
  rest_network();
}

bool pilot_step(const uint8_t *pixels, const float *speeds, float *motors) {
  // Out of these bounds, a faulty sensor would overflow the potentials.
  float seen[SEEN], bounded[2] = {clip(speeds[LEFT], -2, 2), clip(speeds[RIGHT], -2, 2)};
  bool sees = see(pixels, bounded, seen);
  if (sees) {
    fill_receptors(seen, commands, bounded);
    run_cycle(commands);
    if (NEVER_BACKS) {
      float backing = clip((commands[LEFT] + commands[RIGHT]) / 2, -1, 0);
      commands[LEFT] -= backing;
      commands[RIGHT] -= backing;
    }
  } else {
    commands[LEFT] = commands[RIGHT] = 0;
  }
  memcpy(motors, commands, sizeof commands);
  return sees;
}
