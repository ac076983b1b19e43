// An Arduino Uno in simavr that runs a pilot's sketch, one picture at a time.
// Usage: pilot_board FIRMWARE.elf ADDRESS_OF_PILOT_STEP. For each `struct world` on its input it
// runs until the sketch has acted on a picture, or for 3 s, and answers with a `struct report`.

#include <avr_adc.h>
#include <avr_extint.h>
#include <avr_ioport.h>
#include <sim_avr.h>
#include <sim_elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CYCLES_PER_US = 16, PATIENCE = 3000000 * CYCLES_PER_US, PIXELS = 128 };
// Addresses of the ATmega328P's registers.
enum { PORTB = 0x25, PORTD = 0x2B, TCCR0A = 0x44, OCR0A = 0x47, OCR0B = 0x48 };
enum { TCCR2A = 0xB0, OCR2B = 0xB4 };

static struct world {
  uint8_t pixels[PIXELS];
  int32_t range_counts, pulse_interval_us;
} world;

static struct report {
  uint8_t pixels[PIXELS];       // these three are the arguments of pilot_step, in the chip's memory
  float speeds[2], motors[2];
  int32_t duties[3], lamp, stack_bytes;
  uint32_t started_at, pilot_cycles, busy_cycles;  // the first is 0 if it took no picture
} report;

static avr_t *avr;
static int pixel, camera_starting;

static avr_irq_t *pin(char port, int bit) {
  return avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(port), bit);
}

static void set_counts(int channel, int counts) {
  avr_irq_t *input = avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0 + channel);
  avr_raise_irq(input, (2 * counts + 1) * 2500 / 1023);
}

static void on_camera_start(avr_irq_t *irq, uint32_t high, void *unused) {
  camera_starting = high;
  if (high && !report.started_at) report.started_at = avr->cycle;
}

static void on_camera_clock(avr_irq_t *irq, uint32_t high, void *unused) {
  if (!high) return;
  pixel = camera_starting ? 0 : pixel + 1;
  set_counts(0, 4 * world.pixels[pixel % PIXELS] + 1);
}

static avr_cycle_count_t turn_vanes(avr_t *avr, avr_cycle_count_t now, void *unused) {
  if (world.pulse_interval_us) avr_raise_irq(pin('D', 2), !pin('D', 2)->value);
  return now + CYCLES_PER_US * (world.pulse_interval_us ? world.pulse_interval_us / 2 : 10000);
}

static void skip_sleep(avr_t *avr, avr_cycle_count_t cycles) {}

static int duty(int control, int mode_bit, int compare, int power_bit, int backwards) {
  int on_timer = avr->data[control] >> mode_bit & 1;
  int level = on_timer ? avr->data[compare] : 255 * (avr->data[PORTD] >> power_bit & 1);
  return backwards & 1 ? -level : level;
}

static int word_at(int address) { return avr->data[address] | avr->data[address + 1] << 8; }

static void run_to_the_next_command(avr_flashaddr_t pilot_step) {
  avr_cycle_count_t until = avr->cycle + PATIENCE, entered_at = 0;
  int callers_stack = 0, motors_at = 0;
  while (avr->cycle < until && !(report.pilot_cycles && avr->state == cpu_Sleeping)) {
    if (avr_run(avr) == cpu_Crashed) exit(1);
    int stack = word_at(R_SPL);
    if (avr->ramend - stack > report.stack_bytes) report.stack_bytes = avr->ramend - stack;
    if (avr->pc == pilot_step && !entered_at) {
      entered_at = avr->cycle, callers_stack = stack, motors_at = word_at(20);
      memcpy(report.pixels, avr->data + word_at(24), PIXELS);
      memcpy(report.speeds, avr->data + word_at(22), sizeof report.speeds);
    } else if (entered_at && !report.pilot_cycles && stack == callers_stack + 2) {
      report.pilot_cycles = avr->cycle - entered_at;
      memcpy(report.motors, avr->data + motors_at, sizeof report.motors);
    }
    if (avr->state == cpu_Running) report.busy_cycles = avr->cycle - report.started_at;
  }
}

int main(int count, char **arguments) {
  FILE *answers = fdopen(dup(1), "w");
  freopen("/dev/null", "w", stdout);  // simavr chats there
  elf_firmware_t firmware = {0};
  if (elf_read_firmware(arguments[1], &firmware)) return 1;
  avr_init(avr = avr_make_mcu_by_name("atmega328p"));
  avr_load_firmware(avr, &firmware);
  avr->frequency = 1000000 * CYCLES_PER_US;
  avr->vcc = avr->avcc = avr->aref = 5000;
  avr->sleep = skip_sleep;
  for (int each = 0; each < 2; each++)  // or it would look at their pins in every cycle
    avr_extint_set_strict_lvl_trig(avr, each, 0);
  avr_irq_register_notify(pin('C', 3), on_camera_start, 0);
  avr_irq_register_notify(pin('C', 4), on_camera_clock, 0);
  avr_cycle_timer_register(avr, 1, turn_vanes, 0);
  while (fread(&world, sizeof world, 1, stdin)) {
    memset(&report, 0, sizeof report);
    set_counts(1, world.range_counts);
    run_to_the_next_command(strtol(arguments[2], 0, 16));
    report.duties[0] = duty(TCCR0A, 5, OCR0B, 5, avr->data[PORTD] >> 4);
    report.duties[1] = duty(TCCR0A, 7, OCR0A, 6, avr->data[PORTD] >> 7);
    report.duties[2] = duty(TCCR2A, 5, OCR2B, 3, avr->data[PORTB]);
    report.lamp = avr->data[PORTB] >> 5 & 1;
    fwrite(&report, sizeof report, 1, answers);
    fflush(answers);
  }
}
