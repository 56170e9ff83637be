; AVX-512
    0  vmovups zmm0, [rdi]
    6  vmovups zmm1, [rsi]
    c  vpternlogd zmm0, zmm1, [rdx], 0xe8
   13  vmovups [rdi], zmm0
   19  vzeroupper
   1c  ret

; AVX2
    0  vmovups ymm0, [rdi]
    4  vmovups ymm1, [rsi]
    8  vpand ymm2, ymm0, ymm1
    c  vpxor ymm0, ymm0, ymm1
   10  vpand ymm0, ymm0, [rdx]
   14  vpor ymm0, ymm2, ymm0
   18  vmovups [rdi], ymm0
   1c  vzeroupper
   1f  ret
