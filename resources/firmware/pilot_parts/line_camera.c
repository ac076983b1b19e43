// The line camera

#ifndef PILOT_PIXELS
#define PILOT_PIXELS 128  // as on a TSL1401
#endif

enum {
  DARKEST_VIEW = 16,   // with no brighter pixel, the lens is covered or the power is off
  FLATTEST_VIEW = 4,   // even blank paper varies by more; a stuck or dazzled output does not
  FROZEN_PICTURES = 5  // noise alone makes each picture of a working camera differ
};

static uint8_t last_pixels[PILOT_PIXELS], repeats;

static bool camera_works(const uint8_t *pixels) {
  uint8_t darkest = 255, brightest = 0;
  for (uint16_t pixel = 0; pixel < PILOT_PIXELS; pixel++) {
    if (pixels[pixel] < darkest) darkest = pixels[pixel];
    if (pixels[pixel] > brightest) brightest = pixels[pixel];
  }
  if (memcmp(pixels, last_pixels, PILOT_PIXELS)) repeats = 0;
  else if (repeats < FROZEN_PICTURES) repeats++;
  memcpy(last_pixels, pixels, PILOT_PIXELS);
  return brightest >= DARKEST_VIEW && brightest - darkest >= FLATTEST_VIEW &&
         repeats < FROZEN_PICTURES;
}

// Each photoreceptor is the pixel in the middle of its share of the line.
static void sample(const uint8_t *pixels, float *levels) {
  for (int eye = 0; eye < PHOTORECEPTORS; eye++)
    levels[eye] = pixels[(2L * eye + 1) * PILOT_PIXELS / (2 * PHOTORECEPTORS)];
}
