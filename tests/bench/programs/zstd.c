/* Compresses text with Zstandard at its default level, and decompresses it. */
#include <string.h>
#include <zstd.h>

#include "driver.h"

enum { ROOM = 65536 };

EXPORT_RUN int run(int n) {
    static char text[ROOM];
    static uint8_t packed[ROOM], unpacked[ROOM];
    uint32_t sum = 0;
    while (n-- > 0) {
        char *end = text;
        while (end < text + 60000) end = put(put_number(put_sentence(end), below(100000)), "\n");
        size_t size = end - text, packed_size = ZSTD_compress(packed, ROOM, text, size, ZSTD_CLEVEL_DEFAULT);
        REQUIRE(!ZSTD_isError(packed_size));
        REQUIRE(ZSTD_decompress(unpacked, ROOM, packed, packed_size) == size && !memcmp(text, unpacked, size));
        for (size_t index = 0; index < packed_size; index++) sum = mix(sum, packed[index]);
    }
    return (int)sum;
}
