kernel void text_search(global uchar *matches, global const uchar *text, constant uchar *pattern, int length) {
    size_t start = get_global_id(0);
    int same = 0;
    while (same < length && text[start + same] == pattern[same]) same++;
    matches[start] = same;
}
