#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace litefit {

// A list whose elements never move. std::deque would allocate each large element by itself, and
// scatter a graph over the heap.
template <typename T>
class StableVector {
 public:
  StableVector() = default;
  StableVector(const StableVector& other) {
    for (size_t index = 0; index < other.size_; ++index) Push(other[index]);
  }
  StableVector(StableVector&& other) noexcept { Swap(other); }
  StableVector& operator=(StableVector other) noexcept {
    Swap(other);
    return *this;
  }
  ~StableVector() = default;

  size_t size() const { return size_; }
  const T& operator[](size_t index) const { return blocks_[index / kBlock][index % kBlock]; }
  T& operator[](size_t index) { return blocks_[index / kBlock][index % kBlock]; }

  template <typename Element>
  void Push(Element&& element) {
    if (size_ / kBlock == blocks_.size()) blocks_.emplace_back().reserve(kBlock);
    blocks_[size_++ / kBlock].push_back(std::forward<Element>(element));
  }

  // Removes the elements from `first` on, and gives them.
  std::vector<T> Cut(size_t first) {
    std::vector<T> tail;
    tail.reserve(size_ - first);
    for (size_t index = first; index < size_; ++index) tail.push_back(std::move((*this)[index]));
    while (size_ > first) blocks_[--size_ / kBlock].pop_back();
    return tail;
  }

 private:
  // A model may have thousands of tiny subgraphs.
  static constexpr size_t kBlock = 16;

  void Swap(StableVector& other) noexcept {
    blocks_.swap(other.blocks_);
    std::swap(size_, other.size_);
  }

  std::vector<std::vector<T>> blocks_;
  size_t size_ = 0;
};

}  // namespace litefit
