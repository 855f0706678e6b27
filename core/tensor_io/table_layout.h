#pragma once

#include "core/tensor_io/csv_scanner.h"
#include "core/tensor_io/table_reader.h"

namespace opscope {

/// The location of a table's data, inferred from its first records.
struct TableLayout {
    /// Positioned at the first data row.
    CsvScanner dataScanner;
    /// 0 if there is no header.
    Index headerLineNumber = 0;
    /// The first data row is 0, 1, 2, ..., which is also the header that pandas writes for unnamed columns.
    bool mayHaveNumberedHeader = false;
    /// Row labels, before the data columns.
    Index indexColumnCount = 0;
    Index dataColumnCount = 0;
    /// Each delimiter is followed by a space that is not part of the next cell.
    bool hasSpaceAfterDelimiter = false;
};

/// Throws if `text` has no data rows, or if its header or index column is ambiguous.
TableLayout inferTableLayout(std::string_view text, const TableRequest& request);

}  // namespace opscope
