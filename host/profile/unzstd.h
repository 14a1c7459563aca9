/* Reads ELF files whose sections are compressed with zstd, which elfutils cannot before 0.189. */
#pragma once

/*
 * Takes an open file. Returns it, or if it has such sections, closes it and returns a copy in
 * memory in which they are plain. A section that is damaged stays as it is.
 */
int unzstd_file(int descriptor);
