// The register-tiled GEMM microkernel.
//
// The panel is processed in blocks along K, and every tile of rows uses a block while it is in cache. Each tile also
// prefetches part of the next block, so loading the weights overlaps with the arithmetic. Each block is summed from
// zero and then added to the result, which also keeps the rounding error low for a large K.

#ifndef __clang__
// Partial redundancy elimination keeps two live copies of each integer accumulator, which spills the tile.
#pragma GCC optimize("no-tree-pre")
#endif

#include "kernels/simd/loops.h"

namespace opscope::simd {
namespace {

constexpr Index maxKBlockSize = 256;

struct Tile {
    const float* a;
    const Index* rowOffsets;
    const Index* kOffsets;
    const float* panel;
    Index kSize;
    /// Added to the sums: the bias, with a stride of 0, or the partial result.
    const float* addend;
    Index addendStride;
    float* result;
    Index resultStride;
    /// The number of valid lanes in the last vector of each result row.
    Index lastLaneCount;
    /// An integer address, since it may point past the end of the panel.
    std::uintptr_t prefetch;
    Index prefetchStep;
    bool prefetchesResult;
};

// Integers are bit-cast to float vectors, so that one tile implementation handles all types.
using FloatVector = Native<float>;
using Int32Vector = Native<std::int32_t>;

template <int PackFactor>
EIGEN_ALWAYS_INLINE FloatVector addVectors(FloatVector left, FloatVector right) {
    return PackFactor == 1 ? left + right : FloatVector(Int32Vector(left) + Int32Vector(right));
}

/// Eigen does not expose the integer dot-product instructions, and compilers do not generate them.
template <int PackFactor>
EIGEN_ALWAYS_INLINE FloatVector multiplyAccumulate(FloatVector sums, FloatVector left, FloatVector right) {
    if constexpr (PackFactor == 1) return sums + left * right;
#if defined(__AVX512VNNI__)
    return FloatVector(PackFactor == 4 ? _mm512_dpbusd_epi32(__m512i(sums), __m512i(left), __m512i(right))
                                       : _mm512_dpwssd_epi32(__m512i(sums), __m512i(left), __m512i(right)));
#elif defined(EIGEN_VECTORIZE_AVX512)
    return addVectors<PackFactor>(sums, FloatVector(_mm512_madd_epi16(__m512i(left), __m512i(right))));
#elif defined(EIGEN_VECTORIZE_AVX2)
    return addVectors<PackFactor>(sums, FloatVector(_mm256_madd_epi16(__m256i(left), __m256i(right))));
#elif defined(__x86_64__)
    return addVectors<PackFactor>(sums, FloatVector(_mm_madd_epi16(__m128i(left), __m128i(right))));
#else
    const auto a = Int32Vector(left);
    const auto b = Int32Vector(right);
    return addVectors<PackFactor>(sums, FloatVector((a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16)));
#endif
}

template <int PackFactor, int RowCount, int VectorCount>
EIGEN_ALWAYS_INLINE void storeTile(const FloatVector (&sums)[RowCount][VectorCount], const Tile tile,
                                   Index lastLaneCount) {
    UNROLLED for (int row = 0; row < RowCount; ++row) {
        UNROLLED for (int column = 0; column < VectorCount; ++column) {
            const Index count = column == VectorCount - 1 ? lastLaneCount : laneCount;
            const FloatVector addend =
                toNative(load(tile.addend + row * tile.addendStride + column * laneCount, count));
            store(tile.result + row * tile.resultStride + column * laneCount,
                  toVector(addVectors<PackFactor>(addend, sums[row][column])), count);
        }
    }
}

template <int PackFactor, int RowCount, int VectorCount>
[[gnu::flatten]] void multiplyTile(const Tile& tile) {
    FloatVector sums[RowCount][VectorCount];
    const float* rowPointers[RowCount];
    UNROLLED for (int row = 0; row < RowCount; ++row) {
        rowPointers[row] = tile.a + tile.rowOffsets[row];
        UNROLLED for (int column = 0; column < VectorCount; ++column) sums[row][column] = FloatVector{};
    }
    for (Index row = 0; row < RowCount && tile.prefetchesResult; ++row)
        for (int column = 0; column < VectorCount; ++column)
            __builtin_prefetch(tile.result + row * tile.resultStride + column * laneCount, 1);

    const float* panel = tile.panel;
    std::uintptr_t prefetch = tile.prefetch;
    const Index* const end = tile.kOffsets + tile.kSize;
#pragma GCC unroll 2
    for (const Index* offset = tile.kOffsets; offset != end; ++offset) {
        FloatVector weights[VectorCount];
        UNROLLED for (int column = 0; column < VectorCount; ++column) weights[column] =
            toNative(load(panel + column * laneCount));
        UNROLLED for (int row = 0; row < RowCount; ++row) {
            const FloatVector factor = toNative(splat(rowPointers[row][*offset]));
            UNROLLED for (int column = 0; column < VectorCount; ++column) sums[row][column] =
                multiplyAccumulate<PackFactor>(sums[row][column], factor, weights[column]);
        }
        // NOLINTNEXTLINE(performance-no-int-to-ptr): only a hint, never dereferenced
        __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
        prefetch += tile.prefetchStep;
        panel += VectorCount * laneCount;
    }
    if (tile.lastLaneCount == laneCount)
        storeTile<PackFactor>(sums, tile, laneCount);
    else
        storeTile<PackFactor>(sums, tile, std::min(tile.lastLaneCount, laneCount - 1));
}

constexpr int maxTileRows = getTileRows(1);

/// Indexed by [vector count - 1][row count - 1].
template <int PackFactor>
constexpr auto tileFunctions = [] {
    std::array<std::array<void (*)(const Tile&), maxTileRows>, panelVectors> table{};
    const auto addWidth = [&]<int VectorCount, int... Row>(std::integer_sequence<int, Row...>) {
        table[VectorCount - 1] = {multiplyTile<PackFactor, Row + 1, VectorCount>...};
    };
    [&]<int... Column>(std::integer_sequence<int, Column...>) {
        (addWidth.template operator()<Column + 1>(std::make_integer_sequence<int, getTileRows(Column + 1)>{}), ...);
    }(std::make_integer_sequence<int, panelVectors>{});
    return table;
}();

}  // namespace

template <int PackFactor>
void multiplyPanel(const FloatPanelGemmArgs& args) {
    const int vectorCount = static_cast<int>(ceilDiv(args.columnCount, laneCount));
    const Index width = vectorCount * laneCount;
    const Index tileCount = ceilDiv(args.rowCount, getTileRows(vectorCount));
    // Distribute the rows evenly, since a last tile of one row would be much slower per row.
    const Index baseRowCount = args.rowCount / tileCount;
    const Index extraRowTileCount = args.rowCount % tileCount;
    const Index kBlockCount = std::max<Index>(ceilDiv(args.kSize, maxKBlockSize), 1);
    const Index kBlockSize = ceilDiv(args.kSize, kBlockCount);

    static constexpr std::array<float, panelVectors * laneCount> zeroBias{};
    Tile tile{.a = args.a, .resultStride = args.resultStride, .lastLaneCount = args.columnCount - width + laneCount};
    const Index prefetchBytes = (args.prefetchData ? ceilDiv(args.prefetchCount, args.kSize) : width) * sizeof(float);
    tile.prefetchStep = std::min<Index>(ceilDiv(prefetchBytes, tileCount), 64);
    for (Index kBlock = 0; kBlock < kBlockCount; ++kBlock) {
        const Index kStart = kBlock * kBlockSize;
        tile.kSize = std::min(kBlockSize, args.kSize - kStart);
        tile.kOffsets = args.kOffsets + kStart;
        tile.panel = args.panel + kStart * width;
        tile.prefetch =
            reinterpret_cast<std::uintptr_t>(args.prefetchData ? args.prefetchData : tile.panel + tile.kSize * width);
        const bool isFirst = kBlock == 0 && !args.accumulates;
        tile.prefetchesResult = isFirst;
        tile.addendStride = isFirst ? 0 : args.resultStride;
        for (Index tileIndex = 0, row = 0; tileIndex < tileCount; ++tileIndex) {
            const Index rowCount = baseRowCount + (tileIndex < extraRowTileCount ? 1 : 0);
            tile.rowOffsets = args.rowOffsets + row;
            tile.result = args.result + row * args.resultStride;
            tile.addend = !isFirst ? tile.result : args.bias ? args.bias : zeroBias.data();
            tileFunctions<PackFactor>[vectorCount - 1][rowCount - 1](tile);
            tile.prefetch += tile.prefetchStep * tile.kSize;
            row += rowCount;
        }
    }
}

template void multiplyPanel<1>(const FloatPanelGemmArgs&);
template void multiplyPanel<2>(const FloatPanelGemmArgs&);
#ifdef __AVX512VNNI__
template void multiplyPanel<4>(const FloatPanelGemmArgs&);
#endif

}  // namespace opscope::simd
