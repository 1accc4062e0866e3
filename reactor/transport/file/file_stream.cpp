#include "reactor/transport/file/file_stream.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include <algorithm>
#include <string_view>

#include "reactor/base/error.h"
#include "reactor/transport/file/output_file.h"

namespace reactor {

IoResult FileSource::read(std::span<char> buffer) {
  const IoResult result = IoResult::from_syscall(::read(fd(), buffer.data(), buffer.size()));
  update_size();
  return result;
}

IoResult FileSource::read_into(const Pipe& pipe) {
  update_size();
  const off_t zero_copy_bytes = std::min<off_t>(get_remaining_bytes() - kCopiedTailBytes, Pipe::kBulkCapacity);
  if (zero_copy_bytes <= 0) return IoResult::make_unsupported();
  return IoResult::from_syscall(sendfile(pipe.writer.get(), fd(), nullptr, static_cast<std::size_t>(zero_copy_bytes)));
}

off_t FileSource::get_remaining_bytes() const { return size_ - lseek(fd(), 0, SEEK_CUR); }

// Compares with the previous size, not with the bytes read, because a file in /sys reports 4096 regardless of its
// content.
void FileSource::update_size() {
  struct stat status{};
  check_syscall(fstat(fd(), &status));
  if (status.st_size < size_) {
    throw Error(fmt::format("the file shrank from {} to {} bytes", size_, status.st_size));
  }
  size_ = status.st_size;
}

IoResult FileSink::write(std::span<const iovec> buffers) {
  return IoResult::from_syscall(writev(fd(), buffers.data(), static_cast<int>(buffers.size())));
}

// Unlike write() and lseek(), splice() updates the file offset without its lock, so processes that share the offset
// would overwrite each other. lseek() reserves the range atomically, and splice() then gets an explicit offset.
IoResult FileSink::write_from(const Pipe& pipe, std::size_t count) {
  const off_t range_end = read_mode_ == ReadMode::splice ? lseek(fd(), static_cast<off_t>(count), SEEK_CUR) : -1;
  if (range_end < 0) return IoResult::make_unsupported();
  IoResult total;
  while (total.count < count && total.error == 0) {
    const std::size_t remaining_bytes = count - total.count;
    off_t offset = range_end - static_cast<off_t>(remaining_bytes);
    IoResult result = IoResult::from_syscall(splice(pipe.reader.get(), nullptr, fd(), &offset, remaining_bytes, 0));
    if (result.is_unsupported()) result = copy_from(pipe, remaining_bytes, offset);
    total = {total.count + result.count, result.error};
  }
  // The unused part of the range would become a hole in front of the next writer's data.
  if (total.count < count && lseek(fd(), 0, SEEK_CUR) == range_end) {
    lseek(fd(), -static_cast<off_t>(count - total.count), SEEK_CUR);
  }
  return total;
}

// Fills a reserved range on a file system that does not support splice().
IoResult FileSink::copy_from(const Pipe& pipe, std::size_t count, off_t offset) {
  read_mode_ = ReadMode::copy;
  Slice bytes = Slice::allocate(count);
  bytes.truncate(static_cast<std::size_t>(check_syscall(::read(pipe.reader.get(), bytes.span().data(), count))));
  std::size_t written_bytes = 0;
  while (written_bytes < bytes.size()) {
    const std::string_view unwritten = bytes.view().substr(written_bytes);
    // The bytes have left the pipe, so a failure cannot be retried.
    written_bytes += static_cast<std::size_t>(
        check_syscall(pwrite(fd(), unwritten.data(), unwritten.size(), offset + static_cast<off_t>(written_bytes))));
  }
  return {written_bytes};
}

int FileSink::prepare_close() { return check_close(fd()); }

}  // namespace reactor
