// What every part uses

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __AVR__  // its tables stay in flash, which takes an instruction of its own to read
#include <avr/pgmspace.h>
#define TABLE(entry) ((int8_t)pgm_read_byte(&(entry)))
#define APART __attribute__((noinline, noclone))  // or it would widen 16-bit factors to 32
#else
#define APART
#define PROGMEM
#define TABLE(entry) (entry)
#endif

enum { LEFT, RIGHT };

static uint32_t random_state;

// From 0 to 65535: the high half of a multiplicative congruential generator.
static uint16_t draw(void) {
  random_state *= UINT32_C(0x93D765DD);
  return (uint16_t)(random_state >> 16);
}

static float clip(float value, float low, float high) {
  return value > high ? high : value > low ? value : low;
}

static float magnitude(float value) { return value < 0 ? -value : value; }

// 1 with that chance, and else 0.
static float spike(float chance) { return (float)draw() < chance * 65536.0f ? 1.0f : 0.0f; }
