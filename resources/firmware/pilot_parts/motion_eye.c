// The eye: edges, flicker and flow in each sector, relative to the brightest level of late

#define DIMMEST_WHITE 60.0f
#define WHITE_DECAY 0.995f
#define FAINTEST_STEP 0.2f  // of white. A difference counts from this, and in full from twice it.
// Cues are shifted and scaled to about -1..1.
#define USUAL_EDGES 0.35f
#define USUAL_FLICKER 0.2f
#define SHARE_GAIN 5.0f
#define FLOW_GAIN 8.0f

static float last_levels[PHOTORECEPTORS], white;

static void open_eye(void) {
  repeats = 0;
  white = 0;
}

static float is_a_step(float difference) {
  return clip(magnitude(difference) * (1 / FAINTEST_STEP) - 1, 0, 1);
}

static bool see(const uint8_t *pixels, const float *speeds, float *seen) {
  (void)speeds;
  float levels[PHOTORECEPTORS];
  sample(pixels, levels);
  if (white == 0) memcpy(last_levels, levels, sizeof levels);
  white = clip(white * WHITE_DECAY, DIMMEST_WHITE, 255);
  for (int eye = 0; eye < PHOTORECEPTORS; eye++) white = clip(levels[eye], white, 255);
  float scale = 1 / white;
  for (int sector = 0; sector < SECTORS; sector++) {
    int first = sector * PHOTORECEPTORS / SECTORS, end = (sector + 1) * PHOTORECEPTORS / SECTORS;
    float edges = 0, flicker = 0, flow = 0, count = (float)(end - first);
    for (int eye = first; eye < end; eye++) {
      // At either end, the one neighbour stands in for the other.
      float left = levels[eye > 0 ? eye - 1 : eye + 1];
      float right = levels[eye < PHOTORECEPTORS - 1 ? eye + 1 : eye - 1];
      float level = levels[eye], change = (level - last_levels[eye]) * scale;
      edges += is_a_step((level - left) * scale) + is_a_step((level - right) * scale);
      flicker += is_a_step(change);
      flow += change * ((left - right) * scale);
    }
    seen[sector] = (edges / (2 * count) - USUAL_EDGES) * SHARE_GAIN;
    seen[SECTORS + sector] = (flicker / count - USUAL_FLICKER) * SHARE_GAIN;
    seen[2 * SECTORS + sector] = flow * (FLOW_GAIN / count);
  }
  memcpy(last_levels, levels, sizeof levels);
  return camera_works(pixels);
}
