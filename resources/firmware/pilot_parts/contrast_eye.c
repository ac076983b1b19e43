// The eye: the Laplace contrast at each photoreceptor is the chance that it spikes

static void open_eye(void) { repeats = 0; }

static bool see(const uint8_t *pixels, const float *speeds, float *seen) {
  (void)speeds;
  float levels[PHOTORECEPTORS];
  sample(pixels, levels);
  for (int eye = 0; eye < PHOTORECEPTORS; eye++) {
    float left = levels[eye > 0 ? eye - 1 : eye];
    float right = levels[eye < PHOTORECEPTORS - 1 ? eye + 1 : eye];
    seen[eye] = spike(magnitude(levels[eye] - (left + right) * 0.5f) * (1.0f / 255));
  }
  return camera_works(pixels);
}
