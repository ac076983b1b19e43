// An Arduino Uno in simavr, in real time, with its serial port on a pseudo-terminal.
// Usage: board FIRMWARE.elf. It prints the terminal's name, then a line whenever an output changes:
// milliseconds, the three motors' signed duty (of 255), and the two servos' pulses in microseconds.

#include <avr_adc.h>
#include <avr_ioport.h>
#include <avr_uart.h>
#include <fcntl.h>
#include <pty.h>
#include <sim_avr.h>
#include <sim_elf.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { CYCLES_PER_MS = 16000, BYTES_PER_MS = 11, ANEMOMETER_HALF_PERIOD_MS = 20 };
// Addresses of the ATmega328P's registers.
enum { PORTB = 0x25, PORTD = 0x2B, TCCR0A = 0x44, OCR0A = 0x47, OCR0B = 0x48 };
enum { OCR1A = 0x88, OCR1B = 0x8A, TCCR2A = 0xB0, OCR2B = 0xB4 };

static avr_t *avr;
static int terminal, pixel, camera_starting;

static avr_irq_t *pin(char port, int bit) {
  return avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(port), bit);
}

static void set_millivolts(int channel, int level) {
  avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0 + channel), level);
}

static void on_serial(avr_irq_t *irq, uint32_t value, void *unused) {
  uint8_t byte = value;
  if (write(terminal, &byte, 1) < 0) return;
}

static void on_camera_start(avr_irq_t *irq, uint32_t high, void *unused) { camera_starting = high; }

// The camera sees a ramp, in which pixel N has the level 2 N.
static void on_camera_clock(avr_irq_t *irq, uint32_t high, void *unused) {
  if (!high) return;
  pixel = camera_starting ? 0 : pixel + 1;
  set_millivolts(0, (8 * pixel + 2) * 5000 / 1023);
}

static int duty(int control, int mode_bit, int compare, int power_bit, int backwards) {
  int on_timer = avr->data[control] >> mode_bit & 1;
  int level = on_timer ? avr->data[compare] : 255 * (avr->data[PORTD] >> power_bit & 1);
  return backwards & 1 ? -level : level;
}

static int pulse_us(int compare) { return (avr->data[compare] | avr->data[compare + 1] << 8) / 2; }

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int count, char **arguments) {
  elf_firmware_t firmware = {0};
  int slave;
  struct termios raw = {0};
  cfmakeraw(&raw);
  if (elf_read_firmware(arguments[1], &firmware) || openpty(&terminal, &slave, 0, &raw, 0)) return 1;
  fcntl(terminal, F_SETFL, O_NONBLOCK);
  avr_init(avr = avr_make_mcu_by_name("atmega328p"));
  avr_load_firmware(avr, &firmware);
  avr->frequency = 1000 * CYCLES_PER_MS;
  avr->vcc = avr->avcc = avr->aref = 5000;

  uint32_t no_flags = 0, uart = AVR_IOCTL_UART_GETIRQ('0');
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
  avr_irq_register_notify(avr_io_getirq(avr, uart, UART_IRQ_OUTPUT), on_serial, 0);
  avr_irq_register_notify(pin('C', 3), on_camera_start, 0);
  avr_irq_register_notify(pin('C', 4), on_camera_clock, 0);
  set_millivolts(1, 500);   // the range sensor
  set_millivolts(2, 3700);  // the battery
  printf("terminal %s\n", ttyname(slave));

  char shown[80] = "", outputs[80];
  double started_ms = now_ms();
  for (long ms = 1;; ms++) {
    uint8_t bytes[BYTES_PER_MS];
    for (int place = 0, got = read(terminal, bytes, sizeof bytes); place < got; place++)
      avr_raise_irq(avr_io_getirq(avr, uart, UART_IRQ_INPUT), bytes[place]);
    avr_raise_irq(pin('B', 3), 0);  // the left bumper is pressed
    avr_raise_irq(pin('D', 2), ms / ANEMOMETER_HALF_PERIOD_MS & 1);
    while (avr->cycle < ms * CYCLES_PER_MS)
      if (avr_run(avr) == cpu_Crashed) return 1;

    snprintf(outputs, sizeof outputs, "%d %d %d %d %d",
             duty(TCCR0A, 5, OCR0B, 5, avr->data[PORTD] >> 4),
             duty(TCCR0A, 7, OCR0A, 6, avr->data[PORTD] >> 7),
             duty(TCCR2A, 5, OCR2B, 3, avr->data[PORTB]), pulse_us(OCR1A), pulse_us(OCR1B));
    if (strcmp(outputs, shown)) printf("%ld %s\n", ms, strcpy(shown, outputs));
    fflush(stdout);
    double early_ms = started_ms + ms - now_ms();
    if (early_ms > 0) usleep(early_ms * 1000);
  }
}
