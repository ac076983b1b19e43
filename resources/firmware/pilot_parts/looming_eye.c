// The eye: how near things are in each sector, by how fast the picture spreads as the rover drives
//
// It takes 160 x 120 grey levels, row by row from the top, and needs a floating-point unit.
// Each cell has detectors that are tuned to one nearness apiece. A detector moves the last picture
// as a thing at its nearness would have moved, and measures how badly that matches the new one.

#include <math.h>

#ifndef PILOT_WHEEL_BASE_M
#define PILOT_WHEEL_BASE_M WHEEL_BASE_M
#endif

enum { COLUMNS = SEEN * CELL_PX, ROWS = BANDS * CELL_PX };

static float retinas[2][COLUMNS][ROWS], (*now)[ROWS] = retinas[0], (*before)[ROWS] = retinas[1];
static float mismatches[SEEN][BANDS][DETECTORS], doubts[SEEN][DETECTORS];
static float travel_m, wheels_turn_rad, turn_doubt_rad;
static int first_sector, end_sector, blind_looks;

static void open_eye(void) {
  memset(retinas, 0, sizeof retinas);
  blind_looks = BLIND_LOOKS;
}

static int within(int place, int count) { return place < 0 ? 0 : place < count ? place : count - 1; }

// The mean of two by two pixels, blurred with its neighbours.
static float on_the_retina(const uint8_t *pixels, int column, int row) {
  float sum = 0;
  for (int across = -1; across <= 1; across++)
    for (int down = -1; down <= 1; down++) {
      const uint8_t *at =
          pixels + 4 * COLUMNS * within(row + down, ROWS) + 2 * within(column + across, COLUMNS);
      sum += (float)(at[0] + at[1] + at[2 * COLUMNS] + at[2 * COLUMNS + 1]) *
             (across ? BLUR_SIDE : 1 - 2 * BLUR_SIDE) * (down ? BLUR_SIDE : 1 - 2 * BLUR_SIDE);
    }
  return sum / 4;
}

static float variance(float sum, float squares) {
  float mean = sum / (CELL_PX * CELL_PX);
  return fmaxf(squares / (CELL_PX * CELL_PX) - mean * mean, 0);
}

static void compare(int sector, int detector, float turn_rad, float nod_px) {
  const float middle_x = (COLUMNS - 1) / 2.0f, middle_y = (ROWS - 1) / 2.0f;
  float cosine = cosf(turn_rad), sine = sinf(turn_rad), sums[BANDS] = {0}, squares[BANDS] = {0};
  for (int column = sector * CELL_PX; column < (sector + 1) * CELL_PX; column++) {
    float right = (column - middle_x) / FOCAL_PX, shifted[ROWS];
    float advance = detector * NEARNESS_STEP * travel_m * sqrtf(1 + right * right);
    float shrink = 1 / (cosine + right * sine + advance);
    float was_x = middle_x + FOCAL_PX * (right * cosine - sine - advance * sine / 2) * shrink;
    was_x = clip(was_x, 0, COLUMNS - 1.001f);
    int left = (int)was_x;
    for (int row = 0; row < ROWS; row++)
      shifted[row] = before[left][row] + (was_x - left) * (before[left + 1][row] - before[left][row]);
    float top = middle_y * (1 - shrink) + nod_px;
    for (int band = 0; band < BANDS; band++)
      for (int row = band * CELL_PX; row < (band + 1) * CELL_PX; row++) {
        float was_y = clip(top + row * shrink, 0, ROWS - 1.001f);
        int above = (int)was_y;
        float was = shifted[above] + (was_y - above) * (shifted[above + 1] - shifted[above]);
        float difference = now[column][row] - was;
        sums[band] += difference;
        squares[band] += difference * difference;
      }
  }
  for (int band = 0; band < BANDS; band++)
    mismatches[sector][band][detector] = variance(sums[band], squares[band]);
}

static float least_of(const float *values, int stride) {
  float least = INFINITY;
  for (int detector = 0; detector < DETECTORS; detector += stride)
    least = fminf(least, values[detector]);
  return least;
}

// A cell below the horizon may show the nearer floor, and one above it something farther off.
static float weigh(int sector, int stride) {
  memset(doubts[sector], 0, sizeof doubts[sector]);
  for (int band = 0; band < BANDS; band++) {
    bool is_above = 2 * band < BANDS;
    float best = INFINITY;
    for (int place = 0; place < DETECTORS; place += stride) {
      int detector = is_above ? place : (DETECTORS - 1) / stride * stride - place;
      float mismatch = logf(mismatches[sector][band][detector] + LEAST_MISMATCH_GREY2);
      best = fminf(best, mismatch);
      doubts[sector][detector] += fminf(mismatch, best + (is_above ? SEEN_OVER : 0));
    }
  }
  return least_of(doubts[sector], stride);
}

// A turn brings new sectors into view, which are in one picture only.
static void choose_sectors(float turn_rad) {
  int fresh = (int)fminf(magnitude(turn_rad) * FOCAL_PX * 1.5f / CELL_PX + 0.7f, SEEN / 2);
  first_sector = turn_rad > 0 ? fresh : 0;
  end_sector = turn_rad > 0 ? SEEN : SEEN - fresh;
}

// How unlikely that turn and nod are, by the pictures and the wheels.
static float surprise(float turn_rad, float nod_px, int stride) {
  float total = 0, slip = (turn_rad - wheels_turn_rad) / turn_doubt_rad, nod = nod_px / NOD_PX;
  for (int sector = first_sector; sector < end_sector; sector++) {
    for (int detector = 0; detector < DETECTORS; detector += stride)
      compare(sector, detector, turn_rad, nod_px);
    total += weigh(sector, stride) * EVIDENCE;
  }
  return total + (slip * slip + nod * nod) / 2;
}

// Finds the rover's true turn, and leaves the detectors' answers for it.
static void align(void) {
  static const float refinements_px[][2] = REFINEMENTS_PX;
  float turn_rad = wheels_turn_rad, nod_px = 0, least = INFINITY;
  turn_doubt_rad = TURN_DOUBT_RAD + TURN_DOUBT_SHARE * magnitude(turn_rad);
  choose_sectors(turn_rad);
  for (int place = -FIRST_TURNS; place <= FIRST_TURNS; place++) {
    float tried_rad = wheels_turn_rad + place * fmaxf(turn_doubt_rad * 0.6f, 1 / FOCAL_PX);
    float found = surprise(tried_rad, 0, FIRST_STRIDE);
    if (found < least) least = found, turn_rad = tried_rad;
  }
  choose_sectors(turn_rad);
  float here = surprise(turn_rad, nod_px, 1);
  for (unsigned round = 0; round < sizeof refinements_px / sizeof *refinements_px; round++) {
    float across_rad = refinements_px[round][0] / FOCAL_PX, down_px = refinements_px[round][1];
    float less = surprise(turn_rad - across_rad, nod_px - down_px, 1);
    float more = surprise(turn_rad + across_rad, nod_px + down_px, 1);
    float steps = clip((less - more) / 2 / fmaxf(less + more - 2 * here, 1e-6f), -1.5f, 1.5f);
    turn_rad += steps * across_rad;
    nod_px += steps * down_px;
    here = surprise(turn_rad, nod_px, 1);
  }
}

static float nearest_possible(const float *doubt) {
  float chances[DETECTORS], least = least_of(doubt, 1), left = 0, bound = -0.5f;
  for (int detector = 0; detector < DETECTORS; detector++) {
    chances[detector] = expf((least - doubt[detector]) * EVIDENCE);
    left += chances[detector] * CERTAINTY;
  }
  for (int detector = 0; detector < DETECTORS; detector++) {
    bound += clip(left / fmaxf(chances[detector], 1e-9f), 0, 1);
    left -= chances[detector];
  }
  return bound * NEARNESS_STEP;
}

static bool is_recognised(int sector, int band) {
  float sum = 0, squares = 0;
  for (int column = sector * CELL_PX; column < (sector + 1) * CELL_PX; column++)
    for (int row = band * CELL_PX; row < (band + 1) * CELL_PX; row++) {
      sum += now[column][row];
      squares += now[column][row] * now[column][row];
    }
  return variance(sum, squares) - 2 * least_of(mismatches[sector][band], 1) > LEAST_PATTERN_GREY2;
}

static bool see(const uint8_t *pixels, const float *speeds, float *seen) {
  float (*oldest)[ROWS] = before, period_m = TOP_SPEED_M_S * 0.1f;
  before = now;
  now = oldest;
  for (int column = 0; column < COLUMNS; column++)
    for (int row = 0; row < ROWS; row++) now[column][row] = on_the_retina(pixels, column, row);
  travel_m = (speeds[LEFT] + speeds[RIGHT]) / 2 * period_m;
  wheels_turn_rad = (speeds[RIGHT] - speeds[LEFT]) * period_m / PILOT_WHEEL_BASE_M;
  align();
  int recognised = 0;
  for (int sector = 0; sector < SEEN; sector++) {
    int known = first_sector + within(sector - first_sector, end_sector - first_sector);
    seen[sector] = nearest_possible(doubts[known]) - USUAL_NEARNESS_PER_M;
    for (int band = 0; known == sector && band < BANDS; band++)
      recognised += is_recognised(sector, band);
  }
  // Noise alone makes each picture of a working camera differ.
  bool is_frozen = !memcmp(now, before, sizeof retinas[0]);
  if (recognised >= LEAST_CELLS && !is_frozen) blind_looks = 0;
  else if (blind_looks < BLIND_LOOKS) blind_looks++;
  return blind_looks < BLIND_LOOKS;
}
