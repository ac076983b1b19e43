// The network: the Spike Response Model in steps of 1 ms
//
// A small chip is too slow to do this in floating point. A potential is therefore a whole number,
// in which UNIT stands for 1, and a share of one is a number out of 65536.

enum { CYCLE_MS = 100 };

static const int8_t from_neurons[NEURONS][NEURONS] PROGMEM = FROM_NEURONS;  // by sender
static const int8_t from_receptors[NEURONS][RECEPTORS] PROGMEM = FROM_RECEPTORS;  // by receiver
static const int8_t is_silenced[NEURONS] PROGMEM = IS_SILENCED;

// The effect of all the spikes so far is the slow trace less the fast one.
static struct neuron {
  int32_t slow, fast, refractory, margin;
  bool fired;
} neurons[NEURONS];

static int8_t on_the_way[DELAY_MS][NEURONS];  // a ring of the sums that will reach each neuron
static uint8_t arriving_row;

static void rest_network(void) {
  memset(neurons, 0, sizeof neurons);
  memset(on_the_way, 0, sizeof on_the_way);
}

static APART int32_t share_of_halves(int16_t high, uint16_t low, uint16_t share) {
  return (int32_t)high * share + (uint16_t)(((uint32_t)low * share + 0x8000) >> 16);
}

// By two products of 16 bits, which an 8-bit chip does far sooner than one of 64.
static int32_t share_of(int32_t value, uint16_t share) {
  return share_of_halves((int16_t)(value >> 16), (uint16_t)value, share);
}

static float sensed_by(uint8_t neuron) {
  float sum = 0;
  for (int receptor = 0; receptor < RECEPTORS; receptor++)
    sum += TABLE(from_receptors[neuron][receptor]) * receptors[receptor];
  return sum;
}

static void step_neuron(struct neuron *neuron, int8_t arriving) {
  int32_t added = arriving * UNIT;
  neuron->slow = share_of(neuron->slow, SLOW_DECAY) + added;
  neuron->fast = share_of(neuron->fast, FAST_DECAY) + added;
  neuron->refractory = share_of(neuron->refractory + (neuron->fired ? RESET : 0), SLOW_DECAY);
  int32_t potential = neuron->slow - neuron->fast;
  if (neuron->fired || potential <= neuron->margin) {
    neuron->fired = false;
    return;
  }
  uint16_t spared = (uint16_t)share_of(draw(), RESET_NOISE);
  potential -= neuron->refractory - share_of(neuron->refractory, spared);
  neuron->fired = potential > neuron->margin;
}

static void step_network(void) {
  int8_t *sums = on_the_way[arriving_row];
  for (uint8_t neuron = 0; neuron < NEURONS; neuron++) step_neuron(&neurons[neuron], sums[neuron]);
  memset(sums, 0, NEURONS);
  for (uint8_t sender = 0; sender < NEURONS; sender++)
    if (neurons[sender].fired)
      for (uint8_t neuron = 0; neuron < NEURONS; neuron++)
        sums[neuron] += TABLE(from_neurons[sender][neuron]);
  if (++arriving_row == DELAY_MS) arriving_row = 0;
}

// Cues act as currents that last the cycle. Without them, receptors spike once, at its start.
static void run_cycle(float *motors) {
  int balances[2] = {0, 0};
  for (uint8_t neuron = 0; neuron < NEURONS; neuron++) {
    float margin = SPANS ? THRESHOLD - sensed_by(neuron) : THRESHOLD;
    neurons[neuron].margin = TABLE(is_silenced[neuron]) ? INT32_MAX : (int32_t)(margin * UNIT);
  }
  for (uint8_t ms = 0; ms < CYCLE_MS; ms++) {
    step_network();
    if (!SPANS && ms == DELAY_MS)
      for (uint8_t neuron = 0; neuron < NEURONS; neuron++) {
        int32_t added = (int32_t)sensed_by(neuron) * UNIT;
        neurons[neuron].slow += added;
        neurons[neuron].fast += added;
      }
    if (CYCLE_MS - ms <= MOTOR_WINDOW_MS)
      for (int side = LEFT; side <= RIGHT; side++)
        balances[side] += neurons[2 * side].fired - neurons[2 * side + 1].fired;
  }
  for (int side = LEFT; side <= RIGHT; side++)
    motors[side] = clip((float)balances[side] / MOTOR_WINDOW_MS * MOTOR_GAIN, -1, 1);
}
