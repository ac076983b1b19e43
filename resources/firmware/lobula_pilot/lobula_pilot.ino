// Runs a Lobula pilot on an Arduino Uno or Nano, with no computer.
// The pilot is in pilot.c, beside this file. docs/chip.md has the wiring.

#include <avr/sleep.h>
#include <avr/wdt.h>

extern "C" {
bool pilot_flies(void);
float pilot_top_speed_m_s(void);
void pilot_start(uint32_t seed);
bool pilot_step(const uint8_t *pixels, const float *speeds, float *motors);
}

// The pins are those of the sketch lobula_robot, so a robot can run either.
struct Motor {
  uint8_t powerPin, directionPin;
};
const Motor LEFT = {5, 4}, RIGHT = {6, 7}, LIFT = {3, 8};
const uint8_t CAMERA_PIN = A0, CAMERA_START_PIN = A3, CAMERA_CLOCK_PIN = A4;  // a TSL1401
const uint8_t ANEMOMETER_PIN = 2, RANGE_PIN = A1;                             // on a blimp

// Set these for your parts.
const float TOP_SPEED_POWER = 1;  // the share of full power that gives the pilot's top speed
const unsigned EXPOSURE_US = 2000;
const float AIR_M_PER_PULSE = 0.01;
const float RANGE_M_PER_COUNT = 0.0127;  // a MaxBotix LV-MaxSonar's analogue output
const float CRUISE_HEIGHT_M = 1.5;

const unsigned long PERIOD_MS = 100, HANDS_OFF_MS = 2000;
const uint8_t PIXELS = 128;
const uint8_t MOST_BAD_PICTURES = 5;  // in a row. After these, only a reset moves it again.

uint8_t badPictures;
unsigned long dueMs;
float motors[2];
volatile unsigned long lastPulseUs, pulseIntervalUs;

void drive(Motor motor, float share) {
  digitalWrite(motor.directionPin, share < 0);
  analogWrite(motor.powerPin, lround(min(fabs(share), 1) * 255));
}

// The camera is exposed from one scan to the next, so the first only empties it.
void photograph(uint8_t *pixels) {
  for (uint8_t scan = 0; scan < 2; scan++) {
    if (scan) delayMicroseconds(EXPOSURE_US);
    digitalWrite(CAMERA_START_PIN, HIGH);
    for (uint8_t pixel = 0; pixel <= PIXELS; pixel++) {
      digitalWrite(CAMERA_CLOCK_PIN, HIGH);
      digitalWrite(CAMERA_START_PIN, LOW);
      if (scan && pixel < PIXELS) pixels[pixel] = analogRead(CAMERA_PIN) >> 2;
      digitalWrite(CAMERA_CLOCK_PIN, LOW);
    }
  }
}

void notePulse() {
  unsigned long nowUs = micros();
  pulseIntervalUs = nowUs - lastPulseUs;
  lastPulseUs = nowUs;
}

// As a share of the top speed. The vanes stand still below 5 cm/s.
float airspeed() {
  noInterrupts();
  unsigned long intervalUs = pulseIntervalUs, waitedUs = micros() - lastPulseUs;
  interrupts();
  float speed = intervalUs ? AIR_M_PER_PULSE * 1e6 / max(intervalUs, waitedUs) : 0;
  return speed < 0.05 ? 0 : speed / pilot_top_speed_m_s();
}

// The lift that holds the height, by the same rule as Lobula's.
float holdAltitude() {
  const float PERIOD_S = PERIOD_MS / 1000.0, FILTER_S = 0.6, TRIM_MEMORY_S = 60;
  const float HEIGHT_GAIN = 2, CLIMB_GAIN = 8, TRIM_GAIN = 0.06;
  float heightM = analogRead(RANGE_PIN) * RANGE_M_PER_COUNT;
  static float smoothedM = heightM, trim = 0;
  float climb = (heightM - smoothedM) / (FILTER_S + PERIOD_S);
  smoothedM += climb * PERIOD_S;
  float errorM = CRUISE_HEIGHT_M - smoothedM;
  trim += (TRIM_GAIN * errorM - trim / TRIM_MEMORY_S) * PERIOD_S;
  return HEIGHT_GAIN * errorM - CLIMB_GAIN * climb + trim;
}

void steer() {
  uint8_t pixels[PIXELS];
  photograph(pixels);
  // Wheels are taken to obey. With encoders, give their speeds as shares of the top speed.
  float speeds[2] = {motors[0], motors[1]};
  if (pilot_flies()) speeds[0] = speeds[1] = airspeed();
  bool sees = pilot_step(pixels, speeds, motors);  // if not, it has set both motors to 0
  badPictures = sees ? 0 : badPictures + 1;
  digitalWrite(LED_BUILTIN, !sees);
  drive(LEFT, motors[0] * TOP_SPEED_POWER);
  drive(RIGHT, motors[1] * TOP_SPEED_POWER);
  if (pilot_flies()) drive(LIFT, sees ? holdAltitude() : 0);
}

void setup() {
  wdt_enable(WDTO_500MS);  // if this program hangs, the reset cuts the motors
  const uint8_t outputs[] = {
    LEFT.powerPin, LEFT.directionPin, RIGHT.powerPin, RIGHT.directionPin, LIFT.powerPin,
    LIFT.directionPin, CAMERA_START_PIN, CAMERA_CLOCK_PIN, LED_BUILTIN,
  };
  for (uint8_t pin : outputs) pinMode(pin, OUTPUT);
  pinMode(CAMERA_PIN, INPUT_PULLUP);  // so that a loose wire reads as flat, and not as noise
  pinMode(ANEMOMETER_PIN, INPUT_PULLUP);
  if (pilot_flies()) attachInterrupt(digitalPinToInterrupt(ANEMOMETER_PIN), notePulse, FALLING);
  ADCSRA = (ADCSRA & ~7) | 5;  // four times the usual rate, so that the pixels are exposed alike
  pilot_start(1);
  dueMs = HANDS_OFF_MS;
}

void loop() {
  wdt_reset();
  if (badPictures < MOST_BAD_PICTURES && long(millis() - dueMs) >= 0) {
    dueMs += PERIOD_MS;
    steer();
  }
  sleep_mode();  // until the clock's next tick
}
