// A rover, blimp or servo gimbal on the Lobula protocol, for an Arduino Uno or Nano.
// docs/protocol.md has the frames and the wiring. Connect to lobula+serial://PORT.

#include <avr/wdt.h>

#define ROVER 1   // two motors, pan and tilt servos, a forward range sensor
#define BLIMP 2   // two thrusters, lift, an anemometer, a downward range sensor
#define GIMBAL 3  // the two servos alone
#ifndef ROBOT
#define ROBOT ROVER
#endif

const long BAUD = 115200;
const unsigned long WATCHDOG_MS = 500;

// Each motor has a driver with one PWM pin and one direction pin: left, right, lift.
const uint8_t POWER_PINS[] = {5, 6, 3}, DIRECTION_PINS[] = {4, 7, 8};
const uint8_t SERVO_PINS[] = {9, 10};    // Timer 1's outputs
const uint8_t BUMPER_PINS[] = {11, 12};  // switches to ground: front left, front right
const uint8_t ANEMOMETER_PIN = 2;
const uint8_t CAMERA_START_PIN = A3, CAMERA_CLOCK_PIN = A4, CAMERA_PIN = A0;  // a TSL1401
const uint8_t RANGE_PIN = A1, BATTERY_PIN = A2;

// Set these for your parts.
const int SERVO_LIMITS_DEG[] = {90, 45};  // the same as in PROFILE
const float SERVO_US_PER_DEG = 1000.0 / 90;
const float RANGE_MM_PER_COUNT = 12.7;    // a MaxBotix LV-MaxSonar's analogue output
const float AIR_MM_PER_PULSE = 10;
const int BATTERY_EMPTY_COUNT = 655, BATTERY_FULL_COUNT = 860;  // 6.4 and 8.4 V, halved
const unsigned EXPOSURE_US = 2000;

#define SERVOS_JSON \
  R"("servos":[{"name":"pan","min":-90,"max":90},{"name":"tilt","min":-45,"max":45}],)"
#define HULL_JSON \
  R"({"name":"bumper_front_left"},{"name":"bumper_front_right"},)" \
  R"({"name":"battery","unit":"%"}],"pixels":128})"

#if ROBOT == ROVER
const uint8_t MOTORS = 2, SERVOS = 2;
const char PROFILE[] PROGMEM =
  R"({"version":1,"name":"Arduino rover","watchdog_ms":500,"motors":["left","right"],)" SERVOS_JSON
  R"("sensors":[{"name":"range","unit":"m","scale":0.001},)" HULL_JSON;
#elif ROBOT == BLIMP
const uint8_t MOTORS = 3, SERVOS = 0;
const char PROFILE[] PROGMEM =
  R"({"version":1,"name":"Arduino blimp","watchdog_ms":500,"motors":["left","right","lift"],)"
  R"("sensors":[{"name":"airspeed","unit":"m/s","scale":0.001},)"
  R"({"name":"altitude","unit":"m","scale":0.001},)" HULL_JSON;
#else
const uint8_t MOTORS = 0, SERVOS = 2;
const char PROFILE[] PROGMEM =
  R"({"version":1,"name":"Arduino gimbal",)" SERVOS_JSON R"("watchdog_ms":500,"rate_hz":20})";
#endif

const uint8_t PIXELS = 128;
const uint8_t END = 0xC0, ESCAPE = 0xDB, ESCAPED_END = 0xDC, ESCAPED_ESCAPE = 0xDD;
const int16_t NO_VALUE = -32768, FULL_POWER = 1000;

uint8_t request[32], requestLength;
bool escaping;
uint16_t replyCrc;
unsigned long lastSetMs;
int16_t servoCentidegrees[2];
volatile unsigned long lastPulseUs, pulseIntervalUs;

// Motors and servos

void setMotor(uint8_t motor, int16_t power) {
  power = constrain(power, -FULL_POWER, FULL_POWER);
  digitalWrite(DIRECTION_PINS[motor], power < 0);
  analogWrite(POWER_PINS[motor], abs(power) * 255L / FULL_POWER);
}

void stopMotors() {
  for (uint8_t motor = 0; motor < MOTORS; motor++) setMotor(motor, 0);
}

void setServo(uint8_t servo, int16_t centidegrees) {
  int16_t limit = SERVO_LIMITS_DEG[servo] * 100;
  servoCentidegrees[servo] = constrain(centidegrees, -limit, limit);
  uint16_t halfMicroseconds = 2 * (1500 + servoCentidegrees[servo] * SERVO_US_PER_DEG / 100);
  if (servo == 0) OCR1A = halfMicroseconds; else OCR1B = halfMicroseconds;
}

void startServos() {
  TCCR1A = _BV(COM1A1) | _BV(COM1B1) | _BV(WGM11);  // 50 Hz, in half microseconds
  TCCR1B = _BV(WGM13) | _BV(WGM12) | _BV(CS11);
  ICR1 = 39999;
  for (uint8_t servo = 0; servo < SERVOS; servo++) {
    setServo(servo, 0);
    pinMode(SERVO_PINS[servo], OUTPUT);
  }
}

// Sensors

void notePulse() {
  unsigned long now = micros();
  pulseIntervalUs = now - lastPulseUs;
  lastPulseUs = now;
}

int16_t airspeedMmPerS() {
  noInterrupts();
  unsigned long interval = pulseIntervalUs, sinceLast = micros() - lastPulseUs;
  interrupts();
  if (interval == 0 || sinceLast > 500000) return 0;
  return min(AIR_MM_PER_PULSE * 1e6 / max(interval, sinceLast), 32767);
}

int16_t batteryPercent() {
  long percent = map(analogRead(BATTERY_PIN), BATTERY_EMPTY_COUNT, BATTERY_FULL_COUNT, 0, 100);
  return constrain(percent, 0, 100);
}

// Clocks the camera's pixels out, which also starts its next exposure.
void scanCamera(uint8_t *pixels) {
  digitalWrite(CAMERA_START_PIN, HIGH);
  for (uint8_t pixel = 0; pixel <= PIXELS; pixel++) {
    digitalWrite(CAMERA_CLOCK_PIN, HIGH);
    digitalWrite(CAMERA_START_PIN, LOW);
    if (pixels && pixel < PIXELS) pixels[pixel] = analogRead(CAMERA_PIN) >> 2;
    digitalWrite(CAMERA_CLOCK_PIN, LOW);
  }
}

// Frames

uint16_t addToCrc(uint16_t crc, uint8_t value) {
  crc ^= uint16_t(value) << 8;
  for (uint8_t bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1;
  return crc;
}

void sendByte(uint8_t value) {
  replyCrc = addToCrc(replyCrc, value);
  if (value == END || value == ESCAPE) {
    Serial.write(ESCAPE);
    value = value == END ? ESCAPED_END : ESCAPED_ESCAPE;
  }
  Serial.write(value);
}

void sendValue(int16_t value) {
  sendByte(lowByte(value));
  sendByte(highByte(value));
}

void beginReply() {
  Serial.write(END);
  replyCrc = 0xFFFF;
  sendByte(request[0] | 0x20);
  sendByte(request[1]);
}

void endReply() {
  uint16_t crc = replyCrc;
  sendByte(highByte(crc));
  sendByte(lowByte(crc));
  Serial.write(END);
}

// Requests

void setOutputs(uint8_t count) {
  lastSetMs = millis();
  if (count == 0) stopMotors();
  for (uint8_t output = 0; output < count; output++) {
    int16_t value = word(request[3 + 2 * output], request[2 + 2 * output]);
    if (output < MOTORS) setMotor(output, value);
    else if (value != NO_VALUE) setServo(output - MOTORS, value);
  }
}

// In the order of PROFILE: servos, sensors, pixels.
void sendReading() {
  for (uint8_t servo = 0; servo < SERVOS; servo++) sendValue(servoCentidegrees[servo]);
  if (ROBOT == GIMBAL) return;
  if (ROBOT == BLIMP) sendValue(airspeedMmPerS());
  sendValue(analogRead(RANGE_PIN) * RANGE_MM_PER_COUNT);
  for (uint8_t pin : BUMPER_PINS) sendValue(digitalRead(pin) == LOW);
  sendValue(batteryPercent());
  uint8_t pixels[PIXELS];
  scanCamera(nullptr);
  delayMicroseconds(EXPOSURE_US);
  scanCamera(pixels);
  for (uint8_t level : pixels) sendByte(level);
}

void answerRequest() {
  if (requestLength < 4 || requestLength > sizeof request) return;
  uint16_t crc = 0xFFFF;
  for (uint8_t place = 0; place < requestLength; place++) crc = addToCrc(crc, request[place]);
  if (crc != 0) return;

  uint8_t kind = request[0], payloadBytes = requestLength - 4;
  if (kind == 'S' && (payloadBytes == 0 || payloadBytes == 2 * (MOTORS + SERVOS))) {
    setOutputs(payloadBytes / 2);
    beginReply();
  } else if (kind == 'R') {
    beginReply();
    sendReading();
  } else if (kind == 'D') {
    beginReply();
    for (const char *place = PROFILE; pgm_read_byte(place); place++) sendByte(pgm_read_byte(place));
  } else {
    return;
  }
  endReply();
}

void receive(uint8_t value) {
  if (value == END) {
    answerRequest();
    requestLength = 0;
  } else if (value != ESCAPE && requestLength <= sizeof request) {
    if (escaping) value = value == ESCAPED_END ? END : ESCAPE;
    if (requestLength < sizeof request) request[requestLength] = value;
    requestLength++;  // one past the end marks a frame that is too long
  }
  escaping = value == ESCAPE && !escaping;
}

void setup() {
  wdt_enable(WDTO_500MS);  // if this program hangs, the reset cuts the motors
  for (uint8_t motor = 0; motor < MOTORS; motor++) {
    pinMode(DIRECTION_PINS[motor], OUTPUT);
    pinMode(POWER_PINS[motor], OUTPUT);
  }
  if (SERVOS) startServos();
  for (uint8_t pin : BUMPER_PINS) pinMode(pin, INPUT_PULLUP);
  pinMode(CAMERA_START_PIN, OUTPUT);
  pinMode(CAMERA_CLOCK_PIN, OUTPUT);
  pinMode(ANEMOMETER_PIN, INPUT_PULLUP);
  attachInterrupt(digitalPinToInterrupt(ANEMOMETER_PIN), notePulse, FALLING);
  ADCSRA = (ADCSRA & ~7) | 5;  // four times the usual rate, so that the pixels are exposed alike
  Serial.begin(BAUD);
}

void loop() {
  wdt_reset();
  if (millis() - lastSetMs > WATCHDOG_MS) stopMotors();
  if (Serial.available()) receive(Serial.read());
}
