/* Encodes two channels of sound as FLAC, and decodes them. */
#include <FLAC/stream_decoder.h>
#include <FLAC/stream_encoder.h>
#include <string.h>

#include "driver.h"

enum { SAMPLES = 4096, CHANNELS = 2 };

static FLAC__int32 sound[SAMPLES][CHANNELS];
static FLAC__byte file[sizeof sound];
static size_t written, consumed, decoded;

static FLAC__StreamEncoderWriteStatus on_write(const FLAC__StreamEncoder *encoder, const FLAC__byte bytes[], size_t size,
                                               uint32_t samples, uint32_t frame, void *user) {
    REQUIRE(written + size <= sizeof file);
    memcpy(file + written, bytes, size);
    written += size;
    return FLAC__STREAM_ENCODER_WRITE_STATUS_OK;
}

static FLAC__StreamDecoderReadStatus on_read(const FLAC__StreamDecoder *decoder, FLAC__byte bytes[], size_t *size, void *user) {
    if (*size > written - consumed) *size = written - consumed;
    memcpy(bytes, file + consumed, *size);
    consumed += *size;
    return *size ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
}

static FLAC__StreamDecoderWriteStatus on_frame(const FLAC__StreamDecoder *decoder, const FLAC__Frame *frame,
                                               const FLAC__int32 *const channels[], void *user) {
    for (uint32_t index = 0; index < frame->header.blocksize; index++, decoded++)
        REQUIRE(channels[0][index] == sound[decoded][0] && channels[1][index] == sound[decoded][1]);
    return FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE;
}

static void on_error(const FLAC__StreamDecoder *decoder, FLAC__StreamDecoderErrorStatus status, void *user) { REQUIRE(0); }

/* A resonator that noise keeps ringing. */
static void play(void) {
    for (int32_t index = 0, height = 0, speed = 0; index < SAMPLES; index++) {
        speed += (int32_t)below(129) - 64 - height / 16 - speed / 64;
        height += speed;
        sound[index][0] = (int16_t)(height + below(16));
        sound[index][1] = (int16_t)(height / 2 + speed + below(16));
    }
}

EXPORT_RUN int run(int n) {
    uint32_t sum = 0;
    while (n-- > 0) {
        FLAC__StreamEncoder *encoder = FLAC__stream_encoder_new();
        FLAC__StreamDecoder *decoder = FLAC__stream_decoder_new();
        written = consumed = decoded = 0;
        play();
        REQUIRE(!FLAC__stream_encoder_init_stream(encoder, on_write, NULL, NULL, NULL, NULL));
        REQUIRE(FLAC__stream_encoder_process_interleaved(encoder, *sound, SAMPLES) && FLAC__stream_encoder_finish(encoder));
        REQUIRE(!FLAC__stream_decoder_init_stream(decoder, on_read, NULL, NULL, NULL, NULL, on_frame, NULL, on_error, NULL));
        REQUIRE(FLAC__stream_decoder_process_until_end_of_stream(decoder) && decoded == SAMPLES);
        FLAC__stream_encoder_delete(encoder);
        FLAC__stream_decoder_delete(decoder);
        for (size_t index = 0; index < written; index++) sum = mix(sum, file[index]);
    }
    return (int)sum;
}
